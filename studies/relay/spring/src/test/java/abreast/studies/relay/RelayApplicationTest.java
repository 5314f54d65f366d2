package abreast.studies.relay;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.kafka.config.KafkaListenerEndpointRegistry;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

@SpringBootTest(
    webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
    properties = "relay.topic=")
class RelayApplicationTest {
  private static final String ERROR = "{\"status\":\"error\"}";
  private static final HttpClient client =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private static final AtomicInteger calls = new AtomicInteger();
  private static volatile HttpHandler behaviour;
  private static HttpServer echo;

  @LocalServerPort private int port;

  @DynamicPropertySource
  static void startEcho(DynamicPropertyRegistry properties) throws IOException {
    echo = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 100);
    echo.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
    echo.createContext(
        "/",
        exchange -> {
          calls.incrementAndGet();
          behaviour.handle(exchange);
        });
    echo.start();
    properties.add("relay.echo-url", () -> "http://127.0.0.1:" + echo.getAddress().getPort());
  }

  @AfterAll
  static void stopEcho() {
    echo.stop(0);
    client.close();
  }

  @BeforeEach
  void resetEcho() {
    calls.set(0);
    behaviour = exchange -> answer(exchange, 200, 2);
  }

  private static void answer(HttpExchange exchange, int status, int length) throws IOException {
    try (exchange) {
      exchange.getResponseHeaders().set("Location", "/elsewhere");
      exchange.sendResponseHeaders(status, length);
      exchange.getResponseBody().write(new byte[] {'{', '}'});
      exchange.getResponseBody().flush();
    }
  }

  private HttpRequest request(String method, String path) {
    return HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
        .method(method, HttpRequest.BodyPublishers.noBody())
        .build();
  }

  private String send(String method, String path) throws Exception {
    var response = client.send(request(method, path), HttpResponse.BodyHandlers.ofString());
    return response.statusCode() + " " + response.body();
  }

  @Test
  void onlyProcessCallsTheEcho() throws Exception {
    assertThat(send("GET", "/api/process"))
        .matches("200 \\{\"status\":\"ok\",\"elapsed_ms\":\\d+}");
    assertThat(send("GET", "/ready")).isEqualTo("200 {\"status\":\"ok\"}");
    assertThat(send("POST", "/api/process")).isEqualTo("405 " + ERROR);
    assertThat(send("GET", "/api/other")).isEqualTo("404 " + ERROR);
    assertThat(calls).hasValue(1);
  }

  static Stream<Named<HttpHandler>> failures() {
    return Stream.of(
        Named.of("error status", exchange -> answer(exchange, 503, 2)),
        Named.of("redirect", exchange -> answer(exchange, 302, 2)),
        Named.of("hang-up", HttpExchange::close),
        Named.of("short body", exchange -> answer(exchange, 200, 10)),
        Named.of("silence", exchange -> {}));
  }

  @ParameterizedTest
  @MethodSource("failures")
  void downstreamFailureGives503(HttpHandler failure) throws Exception {
    behaviour = failure;
    assertThat(send("GET", "/api/process")).isEqualTo("503 " + ERROR);
    assertThat(calls).hasValue(1);
  }

  @Test
  void connectionsAreKept() {
    int inFlight = 50;
    var allArrived = new Phaser(inFlight);
    Set<InetSocketAddress> connections = ConcurrentHashMap.newKeySet();
    behaviour =
        exchange -> {
          connections.add(exchange.getRemoteAddress());
          allArrived.arriveAndAwaitAdvance();
          answer(exchange, 200, 2);
        };
    for (int wave = 0; wave < 2; wave++) {
      var responses =
          Stream.generate(() -> request("GET", "/api/process"))
              .limit(inFlight)
              .map(request -> client.sendAsync(request, HttpResponse.BodyHandlers.discarding()))
              .toList();
      assertThat(responses).allMatch(response -> response.join().statusCode() == 200);
    }
    assertThat(connections).hasSize(inFlight);
  }

  @Test
  void failedCallDoesNotBringItsMessageBack(@Autowired RelayListener listener) {
    behaviour = exchange -> answer(exchange, 500, 2);
    listener.relay(new ConsumerRecord<>("topic", 0, 0, null, new byte[0]));
    assertThat(calls).hasValue(1);
  }

  @Test
  void nothingIsConsumedWithoutTopic(@Autowired KafkaListenerEndpointRegistry listeners) {
    assertThat(listeners.getListenerContainers()).hasSize(1).noneMatch(c -> c.isRunning());
  }
}
