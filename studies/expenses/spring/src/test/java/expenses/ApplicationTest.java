package expenses;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.http.HttpMethod;
import org.springframework.http.MediaType;
import org.springframework.web.client.RestClient;

@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT)
class ApplicationTest {
  private static final String TEA = json(
      "{'description':'thé','amount':0.10,'category':'food','date':'2026-01-31'}");
  private static final String BUS = json(
      "{'description':'bus','amount':0.20,'category':'travel','date':'2026-02-01'}");
  private static final String BAD = json("400 {'error':'invalid expense'}");
  private static final String GONE = json("404 {'error':'expense not found'}");

  @LocalServerPort
  private int port;

  @Test
  void servesTheLifeOfAnExpense() {
    assertThat(send("GET", "", "")).isEqualTo("200 []");
    assertThat(send("POST", "", TEA)).isEqualTo("201 " + stored(1, TEA));
    assertThat(send("POST", "", TEA.replace("0.10", "0.1"))).isEqualTo("201 " + stored(2, TEA));
    assertThat(send("PUT", "/2", BUS)).isEqualTo("200 " + stored(2, BUS));
    assertThat(send("GET", "/2", "")).isEqualTo("200 " + stored(2, BUS));
    assertThat(send("GET", "", "")).isEqualTo("200 [%s,%s]", stored(1, TEA), stored(2, BUS));
    assertThat(send("GET", "?category=travel", "")).isEqualTo("200 [%s]", stored(2, BUS));
    assertThat(send("GET", "/summary", "")).isEqualTo(
        json("200 {'count':2,'total':0.30,'by_category':{'food':0.10,'travel':0.20}}"));
    assertThat(send("DELETE", "/1", "")).isEqualTo("204 ");
    assertThat(send("DELETE", "/1", "")).isEqualTo(GONE);
    assertThat(send("GET", "/1", "")).isEqualTo(GONE);
    assertThat(send("PUT", "/1", BUS)).isEqualTo(GONE);
    assertThat(send("GET", "/one", "")).isEqualTo(json("400 {'error':'invalid id'}"));
  }

  @ParameterizedTest
  @CsvSource(quoteCharacter = '`', textBlock =
      """
      0.10,         0.105
      0.10,         0
      0.10,         1e9
      0.10,         '0.10'
      0.10,         null
      'thé',        5
      'food',       ' '
      2026-01-31,   2026-02-30
      2026-01-31,   2026-01-31T10:00:00
      '2026-01-31', 20260131
      'date',       'day'
      '},           '
      """
  )
  void refusesBadDrafts(String right, String wrong) {
    assertThat(send("POST", "", TEA.replace(json(right), json(wrong)))).isEqualTo(BAD);
  }

  @Test
  void refusesHugeBodies() {
    assertThat(send("POST", "", TEA.replace("{", "{" + " ".repeat(100_000)))).isEqualTo(BAD);
  }

  private String send(String method, String path, String body) {
    return RestClient.create("http://127.0.0.1:" + port)
        .method(HttpMethod.valueOf(method))
        .uri("/api/expenses" + path)
        .contentType(MediaType.APPLICATION_JSON)
        .body(body)
        .exchange((request, answer) -> {
          String text = answer.bodyTo(String.class);
          return answer.getStatusCode().value() + " " + (text == null ? "" : text);
        });
  }

  private static String stored(long id, String draft) {
    return "{\"id\":" + id + "," + draft.substring(1);
  }

  private static String json(String singleQuoted) {
    return singleQuoted.replace('\'', '"');
  }
}
