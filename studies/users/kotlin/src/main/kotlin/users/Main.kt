package users

import org.eclipse.jetty.server.HttpConfiguration
import org.eclipse.jetty.server.HttpConnectionFactory
import org.eclipse.jetty.server.ServerConnector
import org.http4k.server.ConnectorBuilder
import org.http4k.server.Http4kServer
import org.http4k.server.Jetty
import org.http4k.server.ServerConfig.StopMode
import org.http4k.server.asServer
import org.slf4j.Logger
import org.slf4j.LoggerFactory
import java.time.Duration
import kotlin.concurrent.thread
import kotlin.io.path.Path

private const val IDLE_TIMEOUT_MS = 120_000L
private const val SHUTDOWN_IDLE_TIMEOUT_MS = 50L
private val STOP_TIMEOUT = Duration.ofSeconds(5)

internal val log: Logger = LoggerFactory.getLogger("users")

fun main() {
    val host = env("HOST", "127.0.0.1")
    val store = Store(Path(env("DB", "users.db")))
    val server = server(store, host, env("PORT", "8080").toInt()).start()
    Runtime.getRuntime().addShutdownHook(thread(start = false) { store.use { server.stop() } })
    log.info("listening on {}:{}", host, server.port())
}

/** A server for [store], not yet started. Port 0 picks a free one. */
fun server(store: Store, host: String, port: Int): Http4kServer {
    val connector: ConnectorBuilder = { jetty ->
        val http = HttpConfiguration().apply { sendServerVersion = false }
        ServerConnector(jetty, HttpConnectionFactory(http)).also {
            it.host = host
            it.port = port
            it.idleTimeout = IDLE_TIMEOUT_MS
            it.shutdownIdleTimeout = SHUTDOWN_IDLE_TIMEOUT_MS
        }
    }
    return app(store).asServer(Jetty(port, StopMode.Graceful(STOP_TIMEOUT), connector))
}

private fun env(name: String, default: String): String = System.getenv(name).orEmpty().ifEmpty { default }
