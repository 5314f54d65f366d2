package abreast.logging.jaxrs;

import abreast.logging.core.Contract;
import abreast.logging.core.Settings;
import org.glassfish.grizzly.http.server.HttpServer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

class ServerTest extends Contract {
    private HttpServer server;

    @BeforeAll
    void start() throws Exception {
        server = Main.start(new Settings("127.0.0.1", 0, false));
    }

    @AfterAll
    void stop() {
        Main.stop(server);
    }

    @Override
    protected int port() {
        return server.getListeners().iterator().next().getPort();
    }
}
