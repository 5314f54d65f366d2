package abreast.strings;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.helidon.webserver.WebServer;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ServiceTest {
    private static WebServer server;
    private static HttpClient client;

    @BeforeAll
    static void start() {
        server = Main.start(Main.Settings.from(Map.of("PORT", "0", "WORK_FACTOR", "10")));
        client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    }

    @AfterAll
    static void stop() {
        client.close();
        server.stop();
    }

    @ParameterizedTest
    @CsvSource({
        "/api/generated/7, 2951479431, 4049120572",
        "/api/generated/128, 2900396599, 1469761045",
        "/api/generated/2048, 1867658447, 1385379882",
        "/api/generated/8192, 305726917, 2490813333",
        "/api/strings/a%F0%9F%98%80b, 3024268676, 2376617155",
        "/api/strings/stra%C3%9Fe, 2285851341, 617461329"})
    void givesTheKnownSums(String path, long hash, long workScore) throws Exception {
        JsonNode result = get(path, 200);
        assertEquals(hash, result.get("hash").longValue());
        assertEquals(workScore, result.get("workScore").longValue());
    }

    @ParameterizedTest
    @CsvSource({"a+b%20c, a+b c", "a%2Fb, a/b", "100%2525, 100%25", "a;b=c, a;b=c", "1.5%20m, 1.5 m"})
    void decodesTheValueOnce(String segment, String input) throws Exception {
        assertEquals(input, get("/api/strings/" + segment, 200).get("input").textValue());
    }

    @ParameterizedTest
    @CsvSource({
        "/api/generated/0, 400", "/api/generated/65537, 400", "/api/generated/ten, 400", "/api/strings/%FF, 400",
        "/api/strings/, 404", "/api/strings/a/b, 404", "/nothing, 404"})
    void refusesBadRequests(String path, int status) throws Exception {
        assertTrue(get(path, status).get("error").isTextual());
    }

    @Test
    void runsOnVirtualThreads() throws Exception {
        assertTrue(get("/health", 200).at("/runtimeInfo/virtualThread").booleanValue());
    }

    @Test
    void refusesAWorkFactorBelowOne() {
        assertThrows(IllegalArgumentException.class, () -> Main.Settings.from(Map.of("WORK_FACTOR", "0")));
    }

    private static JsonNode get(String path, int status) throws Exception {
        HttpRequest request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + server.port() + path)).build();
        HttpResponse<String> answer = client.send(request, HttpResponse.BodyHandlers.ofString());
        assertEquals(status, answer.statusCode(), answer.body());
        return new ObjectMapper().readTree(answer.body());
    }
}
