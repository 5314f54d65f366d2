package expenses;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.OptBoolean;
import java.math.BigDecimal;
import java.time.LocalDate;

/** An expense as a client sends it. One with a field missing or out of bounds cannot be made. */
record Draft(
    String description,
    BigDecimal amount,
    String category,
    @JsonFormat(lenient = OptBoolean.FALSE) LocalDate date) {

  private static final int MAX_DESCRIPTION = 200;
  private static final int MAX_CATEGORY = 50;
  private static final int DECIMALS = 2;
  private static final BigDecimal MAX_AMOUNT = new BigDecimal("999999999.99");

  Draft {
    if (!validText(description, MAX_DESCRIPTION) || !validText(category, MAX_CATEGORY)
        || !validAmount(amount) || date == null) {
      throw new IllegalArgumentException("invalid expense");
    }
    amount = amount.setScale(DECIMALS);
  }

  Expense withId(long id) {
    return new Expense(id, description, amount, category, date);
  }

  private static boolean validText(String text, int limit) {
    return text != null && !text.isBlank() && text.codePointCount(0, text.length()) <= limit;
  }

  private static boolean validAmount(BigDecimal amount) {
    return amount != null && amount.signum() > 0 && amount.scale() <= DECIMALS
        && amount.compareTo(MAX_AMOUNT) <= 0;
  }
}
