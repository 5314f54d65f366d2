package abreast.logging.jaxrs;

import abreast.logging.core.Messages.Counted;
import abreast.logging.core.Messages.Request;
import abreast.logging.core.Messages.Uppercased;
import abreast.logging.core.Metrics;
import abreast.logging.core.StringService;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import jakarta.ws.rs.Consumes;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.Produces;
import jakarta.ws.rs.core.MediaType;
import java.io.IOException;

/** Joins the service to JAX-RS. */
@Singleton
@Path("/")
@Produces(MediaType.APPLICATION_JSON)
public final class StringResource {
    private final StringService service;

    @Inject
    StringResource(StringService service) {
        this.service = service;
    }

    @POST
    @Path("uppercase")
    @Consumes(MediaType.APPLICATION_JSON)
    public Uppercased uppercase(Request request) throws IOException {
        return new Uppercased(service.uppercase(Request.text(request)));
    }

    @POST
    @Path("count")
    @Consumes(MediaType.APPLICATION_JSON)
    public Counted count(Request request) throws IOException {
        return new Counted(service.count(Request.text(request)));
    }

    @GET
    @Path("metrics")
    @Produces(Metrics.CONTENT_TYPE)
    public byte[] metrics() throws IOException {
        return service.metrics().scrape();
    }
}
