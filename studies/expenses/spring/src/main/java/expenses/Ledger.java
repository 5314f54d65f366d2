package expenses;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Supplier;
import org.springframework.stereotype.Component;

/** The expenses in memory, ordered by id. It is safe for concurrent use. */
@Component
class Ledger {
  private static final BigDecimal NOTHING = new BigDecimal("0.00");

  private final ReadWriteLock lock = new ReentrantReadWriteLock();
  private final List<Expense> expenses = new ArrayList<>();
  private long lastId;

  Expense create(Draft draft) {
    return holding(lock.writeLock(), () -> {
      Expense expense = draft.withId(++lastId);
      expenses.add(expense);
      return expense;
    });
  }

  /** Returns a copy of the expenses of one category, or of all if the category is empty. */
  List<Expense> list(String category) {
    return holding(lock.readLock(), () -> category.isEmpty()
        ? new ArrayList<>(expenses)
        : expenses.stream().filter(expense -> expense.category().equals(category)).toList());
  }

  Optional<Expense> get(long id) {
    return holding(lock.readLock(), () -> search(id).map(expenses::get));
  }

  Optional<Expense> update(long id, Draft draft) {
    return holding(lock.writeLock(), () -> search(id).map(index -> {
      expenses.set(index, draft.withId(id));
      return expenses.get(index);
    }));
  }

  Optional<Expense> delete(long id) {
    return holding(lock.writeLock(), () -> search(id).map(index -> expenses.remove((int) index)));
  }

  Summary summary() {
    return holding(lock.readLock(), () -> {
      BigDecimal total = NOTHING;
      Map<String, BigDecimal> byCategory = new HashMap<>();
      for (Expense expense : expenses) {
        total = total.add(expense.amount());
        byCategory.merge(expense.category(), expense.amount(), BigDecimal::add);
      }
      return new Summary(expenses.size(), total, new TreeMap<>(byCategory));
    });
  }

  /** Finds the index of an id, by halving. */
  private Optional<Integer> search(long id) {
    int low = 0;
    int high = expenses.size();
    while (low < high) {
      int middle = (low + high) >>> 1;
      long found = expenses.get(middle).id();
      if (found == id) {
        return Optional.of(middle);
      } else if (found < id) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return Optional.empty();
  }

  private static <T> T holding(Lock held, Supplier<T> work) {
    held.lock();
    try {
      return work.get();
    } finally {
      held.unlock();
    }
  }
}
