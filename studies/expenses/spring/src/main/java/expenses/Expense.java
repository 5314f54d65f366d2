package expenses;

import java.math.BigDecimal;
import java.time.LocalDate;

/** A draft that has been stored. */
record Expense(long id, String description, BigDecimal amount, String category, LocalDate date) {}
