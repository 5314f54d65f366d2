// Command expenses serves a ledger of expenses with net/http.
package main

import (
	"log"

	"expenses/ledger"
	"expenses/server"
)

func main() {
	if err := server.Run(routes(new(ledger.Ledger))); err != nil {
		log.Fatal(err)
	}
}
