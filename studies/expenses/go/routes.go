package main

import (
	"encoding/json"
	"net/http"
	"strconv"

	"expenses/ledger"
	"expenses/server"
)

type api struct {
	book *ledger.Ledger
}

func routes(book *ledger.Ledger) http.Handler {
	a := api{book}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/expenses", a.create)
	mux.HandleFunc("GET /api/expenses", a.list)
	mux.HandleFunc("GET /api/expenses/summary", a.summary)
	mux.HandleFunc("GET /api/expenses/{id}", withID(a.get))
	mux.HandleFunc("PUT /api/expenses/{id}", withID(a.update))
	mux.HandleFunc("DELETE /api/expenses/{id}", withID(a.remove))
	return mux
}

func (a api) create(w http.ResponseWriter, r *http.Request) {
	if draft, ok := readDraft(w, r); ok {
		reply(w, http.StatusCreated, a.book.Create(draft))
	}
}

func (a api) list(w http.ResponseWriter, r *http.Request) {
	reply(w, http.StatusOK, a.book.List(r.URL.Query().Get("category")))
}

func (a api) summary(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, a.book.Summary())
}

func (a api) get(w http.ResponseWriter, _ *http.Request, id int64) {
	expense, found := a.book.Get(id)
	if !found {
		notFound(w)
		return
	}
	reply(w, http.StatusOK, expense)
}

func (a api) update(w http.ResponseWriter, r *http.Request, id int64) {
	draft, ok := readDraft(w, r)
	if !ok {
		return
	}
	expense, found := a.book.Update(id, draft)
	if !found {
		notFound(w)
		return
	}
	reply(w, http.StatusOK, expense)
}

func (a api) remove(w http.ResponseWriter, _ *http.Request, id int64) {
	if !a.book.Delete(id) {
		notFound(w)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func withID(handle func(http.ResponseWriter, *http.Request, int64)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
		if err != nil {
			reply(w, http.StatusBadRequest, problem{"invalid id"})
			return
		}
		handle(w, r, id)
	}
}

// readDraft answers the request itself when the draft is bad.
func readDraft(w http.ResponseWriter, r *http.Request) (draft ledger.Draft, ok bool) {
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, server.MaxBody)).Decode(&draft)
	if err != nil || !draft.Valid() {
		reply(w, http.StatusBadRequest, problem{"invalid expense"})
		return draft, false
	}
	return draft, true
}

type problem struct {
	Error string `json:"error"`
}

func notFound(w http.ResponseWriter) {
	reply(w, http.StatusNotFound, problem{"expense not found"})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only when the client has gone.
}
