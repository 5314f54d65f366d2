package abreast.strings;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Optional;

/** Turns the last segment of a path into the text to work on. */
final class Inputs {
    private static final int MAX_SIZE = 65_536;
    private static final String SEVEN = "Helidon";

    private Inputs() {
    }

    /** Percent-decodes a segment, in which a plus is a plus. Empty unless the result is UTF-8. */
    static Optional<String> decoded(String segment) {
        try {
            byte[] bytes = URLDecoder.decode(segment.replace("+", "%2B"), ISO_8859_1).getBytes(ISO_8859_1);
            return Optional.of(UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString());
        } catch (IllegalArgumentException | CharacterCodingException e) {
            return Optional.empty();
        }
    }

    /** Makes a text of the given size. Empty unless that is a number within the bounds. */
    static Optional<String> generated(String segment) {
        int size;
        try {
            size = Integer.parseInt(segment);
        } catch (NumberFormatException e) {
            return Optional.empty();
        }
        if (size < 1 || size > MAX_SIZE) {
            return Optional.empty();
        }
        return Optional.of(size == SEVEN.length() ? SEVEN : "x".repeat(size));
    }
}
