package main

import (
	"testing"

	"expenses/ledger"
	"expenses/routetest"
)

func TestLifeOfAnExpense(t *testing.T) { routetest.Life(t, routes(new(ledger.Ledger))) }
