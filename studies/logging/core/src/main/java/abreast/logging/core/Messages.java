package abreast.logging.core;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.cfg.CoercionAction;
import com.fasterxml.jackson.databind.cfg.CoercionInputShape;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.type.LogicalType;

/** The bodies of requests and answers. */
public final class Messages {
    public static final Failure MALFORMED = new Failure("malformed request");

    private static final int MAX_BODY_BYTES = 1 << 20;

    private Messages() {
    }

    /** Makes a mapper that reads as Go's does: unknown fields pass; trailing text and a number for text do not. */
    public static ObjectMapper mapper() {
        StreamReadConstraints limits = StreamReadConstraints.builder().maxDocumentLength(MAX_BODY_BYTES).build();
        return JsonMapper.builder(JsonFactory.builder().streamReadConstraints(limits).build())
                .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
                .withCoercionConfig(LogicalType.Textual, text -> text
                        .setCoercion(CoercionInputShape.Integer, CoercionAction.Fail)
                        .setCoercion(CoercionInputShape.Float, CoercionAction.Fail)
                        .setCoercion(CoercionInputShape.Boolean, CoercionAction.Fail))
                .build();
    }

    /** The body of either request. */
    public record Request(String s) {
        /** Gives the text of a request, which is empty where the field is missing. Null is no request. */
        public static String text(Request request) throws JsonParseException {
            if (request == null) {
                throw new JsonParseException("the body holds no object");
            }
            return request.s == null ? "" : request.s;
        }
    }

    /** The answer to /uppercase. */
    public record Uppercased(String v) {
    }

    /** The answer to /count. */
    public record Counted(int v) {
    }

    /** The answer to a bad request. */
    public record Failure(String error) {
    }
}
