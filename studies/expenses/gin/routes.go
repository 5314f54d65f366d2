package main

import (
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"expenses/ledger"
	"expenses/server"
)

type api struct {
	book *ledger.Ledger
}

func routes(book *ledger.Ledger) http.Handler {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New() // gin.Default would log each request.
	router.Use(gin.Recovery())

	a := api{book}
	expenses := router.Group("/api/expenses")
	expenses.POST("", a.create)
	expenses.GET("", a.list)
	expenses.GET("/summary", a.summary)
	expenses.GET("/:id", withID(a.get))
	expenses.PUT("/:id", withID(a.update))
	expenses.DELETE("/:id", withID(a.remove))
	return router
}

func (a api) create(c *gin.Context) {
	if draft, ok := bindDraft(c); ok {
		c.JSON(http.StatusCreated, a.book.Create(draft))
	}
}

func (a api) list(c *gin.Context) {
	c.JSON(http.StatusOK, a.book.List(c.Query("category")))
}

func (a api) summary(c *gin.Context) {
	c.JSON(http.StatusOK, a.book.Summary())
}

func (a api) get(c *gin.Context, id int64) {
	expense, found := a.book.Get(id)
	if !found {
		notFound(c)
		return
	}
	c.JSON(http.StatusOK, expense)
}

func (a api) update(c *gin.Context, id int64) {
	draft, ok := bindDraft(c)
	if !ok {
		return
	}
	expense, found := a.book.Update(id, draft)
	if !found {
		notFound(c)
		return
	}
	c.JSON(http.StatusOK, expense)
}

func (a api) remove(c *gin.Context, id int64) {
	if !a.book.Delete(id) {
		notFound(c)
		return
	}
	c.Status(http.StatusNoContent)
}

func withID(handle func(*gin.Context, int64)) gin.HandlerFunc {
	return func(c *gin.Context) {
		id, err := strconv.ParseInt(c.Param("id"), 10, 64)
		if err != nil {
			c.JSON(http.StatusBadRequest, problem{"invalid id"})
			return
		}
		handle(c, id)
	}
}

// bindDraft answers the request itself when the draft is bad.
func bindDraft(c *gin.Context) (draft ledger.Draft, ok bool) {
	c.Request.Body = http.MaxBytesReader(c.Writer, c.Request.Body, server.MaxBody)
	if err := c.ShouldBindJSON(&draft); err != nil || !draft.Valid() {
		c.JSON(http.StatusBadRequest, problem{"invalid expense"})
		return draft, false
	}
	return draft, true
}

type problem struct {
	Error string `json:"error"`
}

func notFound(c *gin.Context) {
	c.JSON(http.StatusNotFound, problem{"expense not found"})
}
