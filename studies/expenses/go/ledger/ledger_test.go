package ledger

import (
	"encoding/json"
	"math/big"
	"strings"
	"sync"
	"testing"
)

func TestAmounts(t *testing.T) {
	for number, want := range map[string]string{
		"12.5": "12.50", "7": "7.00", "0.07": "0.07", "1.25E1": "12.50", "5e-2": "0.05", "999999999.99": "999999999.99",
		"1.005": "", "1e-3": "", "-1": "", "1000000000": "", "1e100": "", "1e999": "", `"5"`: "", "true": "",
		"-922337203685477581": "", "99999999999999999999": "",
	} {
		var amount Cents
		var got []byte
		if json.Unmarshal([]byte(number), &amount) == nil {
			got, _ = json.Marshal(amount)
		}
		if string(got) != want {
			t.Errorf("%s became %q, want %q", number, got, want)
		}
	}
}

func FuzzAmountIsExact(f *testing.F) {
	for _, number := range []string{"0.1", "19.99", "1.5e3", "-0.5"} {
		f.Add(number)
	}
	f.Fuzz(func(t *testing.T, number string) {
		var amount Cents
		if json.Unmarshal([]byte(number), &amount) != nil {
			return
		}
		want, ok := new(big.Rat).SetString(strings.TrimSpace(number))
		if !ok || want.Cmp(big.NewRat(int64(amount), 100)) != 0 {
			t.Errorf("%q became %d cents", number, amount)
		}
	})
}

func TestDraftsAreValidOnlyWhenWhole(t *testing.T) {
	const whole = `{"description": "tea", "amount": 1, "category": "food", "date": "2024-02-29"}`
	for _, c := range []struct {
		from, to string
		valid    bool
	}{
		{"tea", strings.Repeat("😀", 200), true},
		{"tea", strings.Repeat("x", 201), false},
		{"tea", " ", false},
		{"food", strings.Repeat("x", 51), false},
		{": 1,", ": 0,", false},
		{"2024", "2025", false},
		{`"date"`, `"day"`, false},
	} {
		var draft Draft
		err := json.Unmarshal([]byte(strings.Replace(whole, c.from, c.to, 1)), &draft)
		if got := err == nil && draft.Valid(); got != c.valid {
			t.Errorf("with %q for %q: valid = %t, want %t", c.to, c.from, got, c.valid)
		}
	}
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	const writers = 200
	var book Ledger
	var group sync.WaitGroup
	for range writers {
		group.Go(func() {
			book.Create(Draft{Amount: 10, Category: "kept"})
			book.Delete(book.Create(Draft{Amount: 1, Category: "dropped"}).ID)
		})
	}
	group.Wait()

	if got := book.Summary(); got.Count != writers || got.Total != 10*writers || len(got.ByCategory) != 1 {
		t.Errorf("summary = %+v, want %d expenses of 10 cents in one category", got, writers)
	}
	var last int64
	for _, expense := range book.List("") {
		if expense.ID <= last {
			t.Fatalf("id %d follows %d", expense.ID, last)
		}
		last = expense.ID
	}
}
