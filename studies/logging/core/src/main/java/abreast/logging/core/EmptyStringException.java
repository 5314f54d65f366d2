package abreast.logging.core;

/** Refuses a request whose text is empty or missing. */
public final class EmptyStringException extends RuntimeException {
    static final String MESSAGE = "empty string";

    private static final long serialVersionUID = 1L;

    EmptyStringException() {
        // The fault is the client's, so a stack trace would tell nothing.
        super(MESSAGE, null, false, false);
    }
}
