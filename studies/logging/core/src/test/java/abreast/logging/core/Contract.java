package abreast.logging.core;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The tests that each Java server must pass, over a real socket. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class Contract {
    private final HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    protected Contract() {
    }

    protected abstract int port();

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            /uppercase | {"s": "hello"}          | 200 | {"v":"HELLO"}
            /uppercase | {"s": "straße", "t": 1} | 200 | {"v":"STRAßE"}
            /count     | {"s": "a😀b"}           | 200 | {"v":3}
            /uppercase | {"s": ""}               | 400 | {"error":"empty string"}
            /count     | {}                      | 400 | {"error":"empty string"}
            /count     | null                    | 400 | {"error":"malformed request"}
            /count     | {"s": 5}                | 400 | {"error":"malformed request"}
            /count     | {"s": true}             | 400 | {"error":"malformed request"}
            /count     | {"s": "a"} x            | 400 | {"error":"malformed request"}
            /uppercase | {"s":                   | 400 | {"error":"malformed request"}
            /uppercase | ''                      | 400 | {"error":"malformed request"}
            """)
    void answers(String path, String body, int status, String want) throws Exception {
        HttpResponse<String> answer = post(path, body);
        assertEquals(want, answer.body());
        assertEquals(status, answer.statusCode());
    }

    @Test
    void servesMetrics() throws Exception {
        post("/count", "{\"s\": \"a\"}");
        String text = client.send(request("/metrics").build(), HttpResponse.BodyHandlers.ofString()).body();
        assertTrue(text.contains("string_service_requests_total{error=\"false\",method=\"count\"}"), text);
    }

    @Test
    void keepsAConnectionForManyRequests() throws Exception {
        for (int i = 0; i < 300; i++) {
            Optional<String> connection = post("/count", "{\"s\": \"a\"}").headers().firstValue("Connection");
            assertEquals("keep-alive", connection.orElse("keep-alive"));
        }
    }

    private HttpResponse<String> post(String path, String body) throws Exception {
        HttpRequest request = request(path).header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(body)).build();
        return client.send(request, HttpResponse.BodyHandlers.ofString());
    }

    private HttpRequest.Builder request(String path) {
        return HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port() + path));
    }
}
