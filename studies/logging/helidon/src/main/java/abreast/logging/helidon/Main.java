package abreast.logging.helidon;

import abreast.logging.core.Settings;
import abreast.logging.core.StringService;
import io.helidon.webserver.WebServer;
import java.time.Duration;

/** Serves the logging study with Helidon SE. Helidon's shutdown hook stops it on SIGTERM. */
public final class Main {
    private Main() {
    }

    public static void main(String[] args) {
        start(Settings.from(System.getenv()));
    }

    static WebServer start(Settings settings) {
        return WebServer.builder()
                .host(settings.host())
                .port(settings.port())
                .idleConnectionTimeout(Duration.ofMinutes(5))
                .connectionOptions(socket -> socket.tcpNoDelay(true).readTimeout(Duration.ofSeconds(30)))
                .routing(new Routes(StringService.create(settings))::addTo)
                .build()
                .start();
    }
}
