package expenses;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.Map;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;

class LedgerTest {
  @Test
  void concurrentWritersLoseNothing() {
    Ledger ledger = new Ledger();
    try (var writers = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int i = 0; i < 200; i++) {
        writers.execute(() -> {
          ledger.create(draft("kept"));
          ledger.delete(ledger.create(draft("dropped")).id());
        });
      }
    }

    BigDecimal total = new BigDecimal("20.00");
    assertThat(ledger.summary()).isEqualTo(new Summary(200, total, Map.of("kept", total)));
    assertThat(ledger.list("").stream().map(Expense::id).toList())
        .isSorted()
        .doesNotHaveDuplicates();
  }

  private static Draft draft(String category) {
    return new Draft("tea", new BigDecimal("0.1"), category, LocalDate.of(2026, 1, 31));
  }
}
