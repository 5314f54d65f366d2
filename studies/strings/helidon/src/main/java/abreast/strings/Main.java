package abreast.strings;

import io.helidon.webserver.WebServer;
import java.time.Duration;
import java.util.Map;

/** Serves the strings study with Helidon SE. Helidon's shutdown hook stops it on SIGTERM. */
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
                // Go sets TCP_NODELAY by default. Without it, a larger answer waits 40 ms for an ACK.
                .connectionOptions(socket -> socket.tcpNoDelay(true).readTimeout(Duration.ofSeconds(30)))
                .routing(new Routes(settings)::addTo)
                .build()
                .start();
    }

    /** What the environment asks of the service. */
    record Settings(String host, int port, int workFactor, boolean logRequests) {
        static Settings from(Map<String, String> env) {
            int workFactor = Integer.parseInt(env.getOrDefault("WORK_FACTOR", "1"));
            if (workFactor < 1) {
                throw new IllegalArgumentException("WORK_FACTOR must be a whole number from 1");
            }
            return new Settings(
                    env.getOrDefault("HOST", "127.0.0.1"),
                    Integer.parseInt(env.getOrDefault("PORT", "8080")),
                    workFactor,
                    "true".equals(env.get("LOG_REQUESTS")));
        }
    }
}
