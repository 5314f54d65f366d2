package expenses;

import java.util.List;
import java.util.Optional;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.http.converter.HttpMessageNotReadableException;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.method.annotation.MethodArgumentTypeMismatchException;

/** The HTTP interface. An unknown id is in every flow, so it is an answer and not an exception. */
@RestController
@RequestMapping("/api/expenses")
class ExpenseController {
  private final Ledger ledger;

  ExpenseController(Ledger ledger) {
    this.ledger = ledger;
  }

  @PostMapping
  @ResponseStatus(HttpStatus.CREATED)
  Expense create(@RequestBody Draft draft) {
    return ledger.create(draft);
  }

  @GetMapping
  List<Expense> list(@RequestParam(defaultValue = "") String category) {
    return ledger.list(category);
  }

  @GetMapping("/summary")
  Summary summary() {
    return ledger.summary();
  }

  @GetMapping("/{id}")
  ResponseEntity<?> get(@PathVariable long id) {
    return okIfFound(ledger.get(id));
  }

  @PutMapping("/{id}")
  ResponseEntity<?> update(@PathVariable long id, @RequestBody Draft draft) {
    return okIfFound(ledger.update(id, draft));
  }

  @DeleteMapping("/{id}")
  ResponseEntity<?> delete(@PathVariable long id) {
    return ledger.delete(id).isPresent() ? ResponseEntity.noContent().build() : notFound();
  }

  @ExceptionHandler(HttpMessageNotReadableException.class)
  ResponseEntity<Problem> invalidExpense() {
    return ResponseEntity.badRequest().body(new Problem("invalid expense"));
  }

  @ExceptionHandler(MethodArgumentTypeMismatchException.class)
  ResponseEntity<Problem> invalidId() {
    return ResponseEntity.badRequest().body(new Problem("invalid id"));
  }

  private static ResponseEntity<?> okIfFound(Optional<Expense> expense) {
    return expense.isPresent() ? ResponseEntity.ok(expense.get()) : notFound();
  }

  private static ResponseEntity<Problem> notFound() {
    return ResponseEntity.status(HttpStatus.NOT_FOUND).body(new Problem("expense not found"));
  }

  record Problem(String error) {}
}
