package abreast.logging.core;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import java.io.OutputStream;
import java.io.UnsupportedEncodingException;
import java.util.logging.Formatter;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.StreamHandler;

/** Logs a request as one logfmt line through java.util.logging, with one write, as Go kit's logger does. */
final class RequestLog {
    private final Logger logger = Logger.getAnonymousLogger();

    RequestLog(OutputStream out, boolean enabled) {
        StreamHandler handler = new StreamHandler(out, new Logfmt()) {
            @Override
            public synchronized void publish(LogRecord entry) {
                super.publish(entry);
                flush();
            }
        };
        try {
            handler.setEncoding("UTF-8");
        } catch (UnsupportedEncodingException e) {
            throw new IllegalStateException("every JVM has UTF-8", e);
        }
        logger.setUseParentHandlers(false);
        logger.addHandler(handler);
        logger.setLevel(enabled ? Level.INFO : Level.OFF);
    }

    void write(String method, String input, Object output, String error, long nanos) {
        if (logger.isLoggable(Level.INFO)) {
            logger.info("method=" + method + " input=" + quoted(input) + " output=" + quoted(output.toString())
                    + " error=" + quoted(error) + " took_ns=" + nanos);
        }
    }

    private static String quoted(String value) {
        for (int i = 0; i < value.length(); i++) {
            char c = value.charAt(i);
            if (c <= ' ' || c == '=' || c == '"') {
                return '"' + new String(JsonStringEncoder.getInstance().quoteAsString(value)) + '"';
            }
        }
        return value;
    }

    /** SimpleFormatter would walk the stack for each line to name its caller, which the Go side does not. */
    private static final class Logfmt extends Formatter {
        @Override
        public String format(LogRecord entry) {
            return "ts=" + entry.getInstant() + " " + entry.getMessage() + "\n";
        }
    }
}
