package abreast.studies.relay;

import java.io.OutputStream;
import java.net.URI;
import java.time.Duration;
import org.apache.hc.client5.http.config.ConnectionConfig;
import org.apache.hc.client5.http.config.RequestConfig;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.apache.hc.client5.http.impl.classic.HttpClients;
import org.apache.hc.client5.http.impl.io.PoolingHttpClientConnectionManagerBuilder;
import org.apache.hc.core5.util.Timeout;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.http.client.HttpComponentsClientHttpRequestFactory;
import org.springframework.stereotype.Component;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestClientException;

/** Calls the downstream service over a pool of kept connections. */
@Component
class EchoClient implements DisposableBean {
  /** More than any workload has requests in flight, so that none waits for a connection. */
  private static final int POOL_SIZE = 1024;

  private final HttpComponentsClientHttpRequestFactory requests;
  private final RestClient client;
  private final URI uri;

  EchoClient(
      @Value("${relay.echo-url}") String baseUrl, @Value("${relay.timeout}") Duration timeout) {
    requests = new HttpComponentsClientHttpRequestFactory(pooledClient(Timeout.of(timeout)));
    client = RestClient.builder().requestFactory(requests).build();
    uri = URI.create(baseUrl + "/echo");
  }

  private static CloseableHttpClient pooledClient(Timeout timeout) {
    var connections =
        ConnectionConfig.custom().setConnectTimeout(timeout).setSocketTimeout(timeout).build();
    var pool =
        PoolingHttpClientConnectionManagerBuilder.create()
            .setMaxConnTotal(POOL_SIZE)
            .setMaxConnPerRoute(POOL_SIZE)
            .setDefaultConnectionConfig(connections)
            .build();
    return HttpClients.custom()
        .setConnectionManager(pool)
        .setDefaultRequestConfig(
            RequestConfig.custom().setConnectionRequestTimeout(timeout).build())
        .disableAuthCaching()
        .disableAutomaticRetries()
        .disableContentCompression()
        .disableCookieManagement()
        .disableRedirectHandling()
        .build();
  }

  /**
   * Makes one call and reads the whole answer.
   *
   * @throws RestClientException if the call fails, or its status is not 2xx
   */
  void call() {
    client
        .get()
        .uri(uri)
        .exchange(
            (request, response) -> {
              long size = response.getBody().transferTo(OutputStream.nullOutputStream());
              if (!response.getStatusCode().is2xxSuccessful()) {
                throw new RestClientException("status " + response.getStatusCode().value());
              }
              return size;
            });
  }

  @Override
  public void destroy() throws Exception {
    requests.destroy();
  }
}
