package abreast.studies.relay;

import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.stereotype.Component;
import org.springframework.web.client.RestClientException;

/** The Kafka side of the service. Offsets are committed after each batch that a consumer polls. */
@Component
class RelayListener {
  private static final Logger log = LoggerFactory.getLogger(RelayListener.class);

  private final EchoClient echo;

  RelayListener(EchoClient echo) {
    this.echo = echo;
  }

  // A condition on the bean would be decided when a native image is built; autoStartup is not.
  @KafkaListener(topics = "${relay.topic}", autoStartup = "#{'${relay.topic}' != ''}")
  public void relay(ConsumerRecord<byte[], byte[]> message) {
    try {
      echo.call();
    } catch (RestClientException e) {
      // The contract is one call for each message, so the container must not deliver it again.
      log.warn("echo failed: {}", e.getMessage());
    }
  }
}
