package abreast.logging.core;

import java.util.Map;

/** What the environment asks of a service. */
public record Settings(String host, int port, boolean logRequests) {
    public static Settings from(Map<String, String> env) {
        return new Settings(
                env.getOrDefault("HOST", "127.0.0.1"),
                Integer.parseInt(env.getOrDefault("PORT", "8080")),
                "true".equals(env.get("LOG_REQUESTS")));
    }
}
