package abreast.strings;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.helidon.http.HeaderValues;
import io.helidon.http.Status;
import io.helidon.webserver.http.HttpRouting;
import io.helidon.webserver.http.ServerRequest;
import io.helidon.webserver.http.ServerResponse;
import java.util.Optional;
import java.util.function.Function;
import java.util.logging.Logger;

/** The service's requests and answers. */
final class Routes {
    private static final String STRINGS = "/api/strings/";
    private static final String GENERATED = "/api/generated/";
    private static final String LANGUAGE = "java";

    private final Logger log = Logger.getLogger(Routes.class.getName());
    private final ObjectMapper json = new ObjectMapper();
    private final String runtime = System.getProperty("java.vm.name") + " " + System.getProperty("java.version");
    private final int processors = Runtime.getRuntime().availableProcessors();
    private final long memoryLimit = Runtime.getRuntime().maxMemory();
    private final Main.Settings settings;

    Routes(Main.Settings settings) {
        this.settings = settings;
    }

    void addTo(HttpRouting.Builder routing) {
        routing.get(GENERATED + "*", (req, res) -> work(lastSegment(req, GENERATED), Inputs::generated, res,
                        "size must be a whole number from 1 to 65536"))
                .get(STRINGS + "*", (req, res) -> work(lastSegment(req, STRINGS), Inputs::decoded, res,
                        "value must be percent-encoded UTF-8"))
                .get("/ready", (req, res) -> send(res, Status.OK_200, new Ready("READY")))
                .get("/health", (req, res) -> send(res, Status.OK_200, new Health("UP", runtime, LANGUAGE, info())))
                .any((req, res) -> notFound(res));
    }

    /** Reads the raw path, since Helidon's parameters take an encoded slash for a separator. */
    private static Optional<String> lastSegment(ServerRequest req, String prefix) {
        String path = req.prologue().uriPath().rawPath();
        boolean one = path.startsWith(prefix) && path.length() > prefix.length()
                && path.indexOf('/', prefix.length()) < 0;
        return one ? Optional.of(path.substring(prefix.length())) : Optional.empty();
    }

    private void work(Optional<String> segment, Function<String, Optional<String>> reader, ServerResponse res,
            String rule) throws JsonProcessingException {
        Optional<String> input = segment.flatMap(reader);
        if (input.isPresent()) {
            send(res, Status.OK_200, result(input.get()));
        } else if (segment.isPresent()) {
            send(res, Status.BAD_REQUEST_400, new Failure(rule));
        } else {
            notFound(res);
        }
    }

    private Result result(String input) {
        Transformed work = Transformed.of(input, settings.workFactor());
        if (settings.logRequests()) {
            log.info("transformed hash=" + work.hash());
        }
        return new Result(input, work.uppercase(), work.lowercase(), work.reversed(), work.hash(),
                settings.workFactor(), work.workScore(), settings.logRequests(), runtime, LANGUAGE, info());
    }

    private RuntimeInfo info() {
        return new RuntimeInfo(processors, memoryLimit, "Helidon SE, a virtual thread for each connection",
                Thread.currentThread().isVirtual());
    }

    private void notFound(ServerResponse res) throws JsonProcessingException {
        send(res, Status.NOT_FOUND_404, new Failure("not found"));
    }

    private void send(ServerResponse res, Status status, Object answer) throws JsonProcessingException {
        res.status(status).header(HeaderValues.CONTENT_TYPE_JSON).send(json.writeValueAsBytes(answer));
    }

    record Result(String input, String uppercase, String lowercase, String reversed, long hash, int workFactor,
            long workScore, boolean logEnabled, String runtime, String language, RuntimeInfo runtimeInfo) {
    }

    record RuntimeInfo(int processors, long memoryLimitBytes, String serverModel, boolean virtualThread) {
    }

    record Health(String status, String runtime, String language, RuntimeInfo runtimeInfo) {
    }

    record Ready(String status) {
    }

    record Failure(String error) {
    }
}
