package abreast.logging.core;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.ByteArrayOutputStream;
import java.util.List;
import org.junit.jupiter.api.Test;

class StringServiceTest {
    private final ByteArrayOutputStream log = new ByteArrayOutputStream();

    @Test
    void logsOneLineForEachRequest() {
        StringService service = new StringService(new RequestLog(log, true));
        service.uppercase("straße");
        service.count("a \"b\"\n");
        assertThrows(EmptyStringException.class, () -> service.count(""));

        assertLinesMatch(List.of(
                "ts=\\S+Z method=uppercase input=straße output=STRAßE error= took_ns=\\d+",
                "ts=\\S+Z method=count input=\\Q\"a \\\"b\\\"\\n\"\\E output=6 error= took_ns=\\d+",
                "ts=\\S+Z method=count input= output= error=\"empty string\" took_ns=\\d+"),
                log.toString(UTF_8).lines().toList());
    }

    @Test
    void logsNothingUnlessAsked() {
        new StringService(new RequestLog(log, false)).uppercase("hello");
        assertEquals(0, log.size());
    }

    @Test
    void countsByMethodAndError() throws Exception {
        StringService service = new StringService(new RequestLog(log, false));
        service.uppercase("a");
        service.uppercase("b");
        assertThrows(EmptyStringException.class, () -> service.count(""));

        assertEquals(List.of(
                "string_service_latency_seconds_count{error=\"true\",method=\"count\"} 1",
                "string_service_latency_seconds_count{error=\"false\",method=\"uppercase\"} 2",
                "string_service_requests_total{error=\"true\",method=\"count\"} 1.0",
                "string_service_requests_total{error=\"false\",method=\"uppercase\"} 2.0").stream().sorted().toList(),
                new String(service.metrics().scrape(), UTF_8).lines()
                        .filter(line -> !line.startsWith("#") && !line.contains("_sum")).sorted().toList());
    }
}
