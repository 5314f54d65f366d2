package abreast.logging.jaxrs;

import abreast.logging.core.Settings;
import abreast.logging.core.StringService;
import jakarta.ws.rs.core.UriBuilder;
import java.io.IOException;
import java.net.URI;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import org.glassfish.grizzly.http.server.HttpServer;
import org.glassfish.grizzly.http.server.NetworkListener;
import org.glassfish.hk2.utilities.binding.AbstractBinder;
import org.glassfish.jersey.grizzly2.httpserver.GrizzlyHttpServerFactory;
import org.glassfish.jersey.jackson.JacksonFeature;
import org.glassfish.jersey.server.ResourceConfig;
import org.glassfish.jersey.server.ServerProperties;

/** Serves the logging study with plain Jersey on Grizzly. */
public final class Main {
    private static final int IDLE_SECONDS = 300;

    private Main() {
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        HttpServer server = start(Settings.from(System.getenv()));
        Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(server)));
        Thread.currentThread().join();
    }

    static HttpServer start(Settings settings) throws IOException {
        ResourceConfig application = new ResourceConfig()
                .property(ServerProperties.WADL_FEATURE_DISABLE, true)
                .register(JacksonFeature.withoutExceptionMappers())
                .registerClasses(Providers.Mapper.class, Providers.Malformed.class, Providers.Empty.class)
                .register(StringResource.class)
                .register(new AbstractBinder() {
                    @Override
                    protected void configure() {
                        bind(StringService.create(settings)).to(StringService.class);
                    }
                });
        URI address = UriBuilder.fromPath("/").scheme("http").host(settings.host()).port(settings.port()).build();
        HttpServer server = GrizzlyHttpServerFactory.createHttpServer(address, application, false);
        for (NetworkListener listener : server.getListeners()) {
            // By default Grizzly closes a connection after 256 requests, and the other subjects never do.
            listener.getKeepAlive().setMaxRequestsCount(-1);
            listener.getKeepAlive().setIdleTimeoutInSeconds(IDLE_SECONDS);
        }
        server.start();
        return server;
    }

    static void stop(HttpServer server) {
        try {
            server.shutdown(2, TimeUnit.SECONDS).get();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (ExecutionException e) {
            server.shutdownNow();
        }
    }
}
