package expenses;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.math.BigDecimal;
import java.util.Map;

/** The totals of all expenses. */
record Summary(
    int count, BigDecimal total, @JsonProperty("by_category") Map<String, BigDecimal> byCategory) {}
