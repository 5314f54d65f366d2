package abreast.logging.helidon;

import abreast.logging.core.Contract;
import abreast.logging.core.Settings;
import io.helidon.webserver.WebServer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

class ServerTest extends Contract {
    private WebServer server;

    @BeforeAll
    void start() throws Exception {
        server = Main.start(new Settings("127.0.0.1", 0, false));
    }

    @AfterAll
    void stop() {
        server.stop();
    }

    @Override
    protected int port() {
        return server.port();
    }
}
