package abreast.logging.core;

import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Summary;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.Unit;
import java.io.ByteArrayOutputStream;
import java.io.IOException;

/** The two metrics that every subject keeps, and no others. */
public final class Metrics {
    public static final String CONTENT_TYPE = PrometheusTextFormatWriter.CONTENT_TYPE;

    private final PrometheusRegistry registry = new PrometheusRegistry();
    private final Counter requests = Counter.builder()
            .name("string_service_requests_total")
            .help("Requests served.")
            .labelNames("method", "error")
            .withoutExemplars()
            .register(registry);
    private final Summary latency = Summary.builder()
            .name("string_service_latency_seconds")
            .help("Time taken by requests.")
            .labelNames("method", "error")
            .withoutExemplars()
            .register(registry);

    Metrics() {
    }

    void observe(String method, boolean failed, long nanos) {
        String error = Boolean.toString(failed);
        requests.labelValues(method, error).inc();
        latency.labelValues(method, error).observe(Unit.nanosToSeconds(nanos));
    }

    /** Writes the metrics in Prometheus's text format. */
    public byte[] scrape() throws IOException {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        PrometheusTextFormatWriter.create().write(text, registry.scrape());
        return text.toByteArray();
    }
}
