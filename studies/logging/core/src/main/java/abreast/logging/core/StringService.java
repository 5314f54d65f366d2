package abreast.logging.core;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.util.Locale;
import java.util.function.Function;

/** The work behind both requests, measured and, if asked, logged. */
public final class StringService {
    private final Metrics metrics = new Metrics();
    private final RequestLog log;

    StringService(RequestLog log) {
        this.log = log;
    }

    /** Makes a service that logs to standard output. */
    public static StringService create(Settings settings) {
        return new StringService(new RequestLog(new FileOutputStream(FileDescriptor.out), settings.logRequests()));
    }

    public String uppercase(String text) {
        return call("uppercase", text, StringService::toUpper);
    }

    public int count(String text) {
        return call("count", text, s -> s.codePointCount(0, s.length()));
    }

    public Metrics metrics() {
        return metrics;
    }

    private <T> T call(String method, String input, Function<String, T> work) {
        long begin = System.nanoTime();
        boolean failed = input.isEmpty();
        T output = failed ? null : work.apply(input);
        long nanos = System.nanoTime() - begin;
        metrics.observe(method, failed, nanos);
        log.write(method, input, failed ? "" : output, failed ? EmptyStringException.MESSAGE : "", nanos);
        if (failed) {
            throw new EmptyStringException();
        }
        return output;
    }

    /** Maps one code point to one. String's own mapping may change the length (ß to SS), so it serves for ASCII. */
    private static String toUpper(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (text.charAt(i) > 0x7f) {
                StringBuilder upper = new StringBuilder(text.length());
                text.codePoints().map(Character::toUpperCase).forEach(upper::appendCodePoint);
                return upper.toString();
            }
        }
        return text.toUpperCase(Locale.ROOT);
    }
}
