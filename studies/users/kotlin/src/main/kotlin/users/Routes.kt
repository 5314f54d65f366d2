package users

import org.http4k.core.HttpHandler
import org.http4k.core.Method.GET
import org.http4k.core.Request
import org.http4k.core.Response
import org.http4k.core.Status
import org.http4k.core.Status.Companion.BAD_REQUEST
import org.http4k.core.Status.Companion.INTERNAL_SERVER_ERROR
import org.http4k.core.Status.Companion.NOT_FOUND
import org.http4k.core.Status.Companion.OK
import org.http4k.routing.bind
import org.http4k.routing.routes
import java.sql.SQLException

/** The service's HTTP interface to [store]. */
fun app(store: Store): HttpHandler = routes(
    "/ping" bind GET to { text(OK, "pong") },
    "/add" bind GET to withName { name ->
        if (store.add(name)) text(OK, "added $name") else text(INTERNAL_SERVER_ERROR, "duplicate $name")
    },
    "/" bind GET to withName { name ->
        if (store.has(name)) text(OK, "found $name") else text(NOT_FOUND, "unknown $name")
    },
)

private fun withName(answer: (String) -> Response): HttpHandler = { request ->
    val name = request.name()
    try {
        if (name.isEmpty()) text(BAD_REQUEST, "name is required") else answer(name)
    } catch (e: SQLException) {
        log.error("database failed", e)
        text(INTERNAL_SERVER_ERROR, "database failed")
    }
}

/** The trimmed name, which is empty if the query has none or its percent-encoding is broken. */
private fun Request.name(): String = try {
    query("name").orEmpty().trim()
} catch (_: IllegalArgumentException) {
    ""
}

private fun text(status: Status, body: String): Response {
    val response = Response(status).header("Content-Type", "text/plain; charset=utf-8").body(body)
    return response.header("Content-Length", response.body.length.toString())
}
