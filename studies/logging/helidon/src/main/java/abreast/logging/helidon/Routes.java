package abreast.logging.helidon;

import abreast.logging.core.EmptyStringException;
import abreast.logging.core.Messages;
import abreast.logging.core.Messages.Counted;
import abreast.logging.core.Messages.Failure;
import abreast.logging.core.Messages.Request;
import abreast.logging.core.Messages.Uppercased;
import abreast.logging.core.Metrics;
import abreast.logging.core.StringService;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import io.helidon.http.HeaderNames;
import io.helidon.http.HeaderValues;
import io.helidon.http.Status;
import io.helidon.webserver.http.HttpRouting;
import io.helidon.webserver.http.ServerRequest;
import io.helidon.webserver.http.ServerResponse;
import java.io.IOException;
import java.io.InputStream;
import java.util.function.Function;

/** Joins the service to Helidon's requests and answers. */
final class Routes {
    private final ObjectMapper json = Messages.mapper();
    private final ObjectReader requests = json.readerFor(Request.class);
    private final StringService service;

    Routes(StringService service) {
        this.service = service;
    }

    void addTo(HttpRouting.Builder routing) {
        routing.post("/uppercase", (req, res) -> serve(req, res, text -> new Uppercased(service.uppercase(text))))
                .post("/count", (req, res) -> serve(req, res, text -> new Counted(service.count(text))))
                .get("/metrics", (req, res) -> res.header(HeaderNames.CONTENT_TYPE, Metrics.CONTENT_TYPE)
                        .send(service.metrics().scrape()));
    }

    private void serve(ServerRequest req, ServerResponse res, Function<String, Object> endpoint) throws IOException {
        InputStream body = req.content().hasEntity() ? req.content().inputStream() : InputStream.nullInputStream();
        Object answer;
        try {
            answer = endpoint.apply(Request.text(requests.readValue(body)));
        } catch (JsonProcessingException e) {
            answer = Messages.MALFORMED;
        } catch (EmptyStringException e) {
            answer = new Failure(e.getMessage());
        }
        res.status(answer instanceof Failure ? Status.BAD_REQUEST_400 : Status.OK_200)
                .header(HeaderValues.CONTENT_TYPE_JSON)
                .send(json.writeValueAsBytes(answer));
    }
}
