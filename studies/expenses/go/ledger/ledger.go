package ledger

import (
	"cmp"
	"slices"
	"sync"
)

// Ledger is a list of expenses, ordered by id. Its zero value is empty, and it is safe for concurrent use.
type Ledger struct {
	mu       sync.RWMutex
	expenses []Expense
	lastID   int64
}

// Create stores the draft under a new id.
func (l *Ledger) Create(draft Draft) Expense {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastID++
	expense := Expense{ID: l.lastID, Draft: draft}
	l.expenses = append(l.expenses, expense)
	return expense
}

// List returns a copy of the expenses of one category, or of all if the category is empty.
func (l *Ledger) List(category string) []Expense {
	l.mu.RLock()
	defer l.mu.RUnlock()
	found := []Expense{} // JSON writes nil as null.
	if category == "" {
		return append(found, l.expenses...)
	}
	for _, expense := range l.expenses {
		if expense.Category == category {
			found = append(found, expense)
		}
	}
	return found
}

// Get returns the expense with that id, if there is one.
func (l *Ledger) Get(id int64) (Expense, bool) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	i, found := l.search(id)
	if !found {
		return Expense{}, false
	}
	return l.expenses[i], true
}

// Update replaces the expense with that id, if there is one.
func (l *Ledger) Update(id int64, draft Draft) (Expense, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i, found := l.search(id)
	if !found {
		return Expense{}, false
	}
	l.expenses[i].Draft = draft
	return l.expenses[i], true
}

// Delete removes the expense with that id, and tells whether there was one.
func (l *Ledger) Delete(id int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	i, found := l.search(id)
	if found {
		l.expenses = slices.Delete(l.expenses, i, i+1)
	}
	return found
}

// Summary adds up all expenses.
func (l *Ledger) Summary() Summary {
	l.mu.RLock()
	defer l.mu.RUnlock()
	summary := Summary{Count: len(l.expenses), ByCategory: map[string]Cents{}}
	for _, expense := range l.expenses {
		summary.Total += expense.Amount
		summary.ByCategory[expense.Category] += expense.Amount
	}
	return summary
}

func (l *Ledger) search(id int64) (int, bool) {
	return slices.BinarySearchFunc(l.expenses, id, func(e Expense, id int64) int { return cmp.Compare(e.ID, id) })
}
