package abreast.studies.relay;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.concurrent.TimeUnit;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** The HTTP side of the service. */
@RestController
class RelayController {
  record Processed(String status, @JsonProperty("elapsed_ms") long elapsedMs) {}

  private final EchoClient echo;

  RelayController(EchoClient echo) {
    this.echo = echo;
  }

  @GetMapping("/ready")
  Status ready() {
    return Status.OK;
  }

  @GetMapping("/api/process")
  Processed process() {
    long start = System.nanoTime();
    echo.call();
    return new Processed("ok", TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start));
  }
}
