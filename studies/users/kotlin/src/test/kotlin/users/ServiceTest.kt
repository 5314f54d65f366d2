package users

import com.sun.management.UnixOperatingSystemMXBean
import org.junit.jupiter.api.AfterEach
import org.junit.jupiter.api.Assertions.assertEquals
import org.junit.jupiter.api.Assertions.assertTrue
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.io.TempDir
import java.lang.management.ManagementFactory
import java.net.HttpURLConnection
import java.net.URI
import java.nio.file.Path
import java.util.concurrent.Callable
import java.util.concurrent.Executors

class ServiceTest(@TempDir folder: Path) {
    private val file = folder.resolve("users.db")
    private val store = Store(file)
    private val server = server(store, "127.0.0.1", 0).start()

    @AfterEach
    fun stop() {
        store.use { server.stop() }
    }

    @Test
    fun `keeps the contract`() {
        listOf(
            "/ping" to "200 pong",
            "/?name=ada" to "404 unknown ada",
            "/add?name=+ada%09" to "200 added ada",
            "/add?name=ada" to "500 duplicate ada",
            "/?name=ada" to "200 found ada",
            "/add?name=Zo%C3%AB%F0%9F%98%80" to "200 added Zoë😀",
            "/?name=Zo%C3%AB%F0%9F%98%80" to "200 found Zoë😀",
            "/add" to "400 name is required",
            "/?name=+" to "400 name is required",
        ).forEach { (target, answer) -> assertEquals(answer, get(target), target) }
    }

    @Test
    fun `writes one row for each add that it confirms`() {
        val names = 200
        val twice = List(2 * names) { Callable { get("/add?name=user-${it / 2}") } }
        val answers = Executors.newFixedThreadPool(4).use { threads -> threads.invokeAll(twice).map { it.get() } }

        assertEquals(names, answers.count { it.startsWith("200 added") })
        assertEquals(names, answers.count { it.startsWith("500 duplicate") })
        assertEquals("$names", value("SELECT count(*) FROM users"))
    }

    @Test
    fun `leaks no descriptors`() {
        val system = ManagementFactory.getOperatingSystemMXBean() as UnixOperatingSystemMXBean
        val exercise = { listOf("/add?name=ada", "/?name=ada", "/?name=bob").forEach(::get) }
        exercise()
        val before = system.openFileDescriptorCount
        repeat(200) { exercise() }

        // The pool may still open its other readers.
        val grown = system.openFileDescriptorCount - before
        assertTrue(grown < 20, "$grown more descriptors")
    }

    @Test
    fun `sets the pragmas`() {
        assertEquals(
            listOf("wal", "1", "5000", "-2000", "1000"),
            listOf("journal_mode", "synchronous", "busy_timeout", "cache_size", "wal_autocheckpoint")
                .map { value("PRAGMA $it") },
        )
    }

    @Test
    fun `tells a failed database from a duplicate`() {
        store.close()

        assertEquals("500 database failed", get("/add?name=ada"))
        assertEquals("500 database failed", get("/?name=ada"))
    }

    private fun get(target: String): String {
        val http = URI("http://127.0.0.1:${server.port()}$target").toURL().openConnection() as HttpURLConnection
        val status = http.responseCode
        return "$status " + (http.errorStream ?: http.inputStream).use { it.readBytes().decodeToString() }
    }

    private fun value(query: String): String = pool(file, 1).use { pool ->
        pool.connection.use { it.createStatement().executeQuery(query).apply { next() }.getString(1) }
    }
}
