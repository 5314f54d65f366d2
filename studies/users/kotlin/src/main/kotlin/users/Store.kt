package users

import app.cash.sqldelight.driver.jdbc.asJdbcDriver
import com.zaxxer.hikari.HikariConfig
import com.zaxxer.hikari.HikariDataSource
import org.sqlite.SQLiteConfig
import org.sqlite.SQLiteDataSource
import org.sqlite.SQLiteErrorCode
import org.sqlite.SQLiteException
import users.db.Database
import java.nio.file.Path

// SQLite lets one connection write at a time. Writers that queue for a single connection
// are woken at once, where those that meet SQLite's lock sleep and try again.
private const val WRITERS = 1
private const val READERS = 4
private const val BUSY_TIMEOUT_MS = 5000

/** The names in one SQLite file, which is created if it is missing. */
class Store(file: Path) : AutoCloseable {
    private val writers = pool(file, WRITERS).also { Database.Schema.create(it.asJdbcDriver()) }
    private val readers = pool(file, READERS)
    private val writes = Database(writers.asJdbcDriver()).usersQueries
    private val reads = Database(readers.asJdbcDriver()).usersQueries

    /** Adds [name], and returns false if it was there already. */
    fun add(name: String): Boolean = try {
        writes.add(name)
        true
    } catch (e: SQLiteException) {
        if (e.resultCode != SQLiteErrorCode.SQLITE_CONSTRAINT_UNIQUE) throw e
        false
    }

    /** Tells whether [name] was added. */
    fun has(name: String): Boolean = reads.find(name).executeAsOneOrNull() != null

    override fun close() {
        readers.close()
        writers.close()
    }
}

/** A pool that opens up to [size] connections as they are needed, and keeps them. */
internal fun pool(file: Path, size: Int): HikariDataSource {
    val pragmas = SQLiteConfig().apply {
        setJournalMode(SQLiteConfig.JournalMode.WAL)
        setSynchronous(SQLiteConfig.SynchronousMode.NORMAL)
        busyTimeout = BUSY_TIMEOUT_MS
        // Otherwise the driver follows each insert with a query for its id.
        isGetGeneratedKeys = false
    }
    return HikariDataSource(
        HikariConfig().apply {
            dataSource = SQLiteDataSource(pragmas).apply { url = "jdbc:sqlite:$file" }
            maximumPoolSize = size
            minimumIdle = 1
            // 0 turns each of these off.
            connectionTimeout = 0
            idleTimeout = 0
            keepaliveTime = 0
            maxLifetime = 0
        },
    )
}
