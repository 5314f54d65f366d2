package abreast.logging.jaxrs;

import abreast.logging.core.EmptyStringException;
import abreast.logging.core.Messages;
import abreast.logging.core.Messages.Failure;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import jakarta.ws.rs.core.MediaType;
import jakarta.ws.rs.core.Response;
import jakarta.ws.rs.ext.ContextResolver;
import jakarta.ws.rs.ext.ExceptionMapper;

/** Tells Jersey how to read JSON and how to refuse a request. */
public final class Providers {
    private Providers() {
    }

    private static Response badRequest(Failure failure) {
        return Response.status(Response.Status.BAD_REQUEST).type(MediaType.APPLICATION_JSON).entity(failure).build();
    }

    /** Gives Jersey the mapper that Helidon uses too. */
    public static final class Mapper implements ContextResolver<ObjectMapper> {
        private final ObjectMapper json = Messages.mapper();

        @Override
        public ObjectMapper getContext(Class<?> type) {
            return json;
        }
    }

    /** Answers a body that cannot be read. */
    public static final class Malformed implements ExceptionMapper<JsonProcessingException> {
        @Override
        public Response toResponse(JsonProcessingException e) {
            return badRequest(Messages.MALFORMED);
        }
    }

    /** Answers a request with no text. */
    public static final class Empty implements ExceptionMapper<EmptyStringException> {
        @Override
        public Response toResponse(EmptyStringException e) {
            return badRequest(new Failure(e.getMessage()));
        }
    }
}
