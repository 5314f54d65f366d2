package abreast.studies.relay;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.ImportRuntimeHints;

/** Calls a downstream service once for each HTTP request and for each Kafka message. */
@SpringBootApplication(proxyBeanMethods = false)
@ImportRuntimeHints(NativeHints.class)
public class RelayApplication {
  /** Starts the service. */
  public static void main(String[] args) {
    SpringApplication.run(RelayApplication.class, args);
  }
}
