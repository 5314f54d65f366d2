package main

import (
	"strings"
	"testing"

	"github.com/valyala/fasthttp"

	"abreast/studies/strings/go/service"
)

func TestHandler(t *testing.T) {
	handle := handler(service.New(service.Settings{WorkFactor: 10}, "test"))
	for _, tc := range []struct {
		path   string
		status int
		holds  string
	}{
		{"/ready", 200, `"status":"READY"`},
		{"/health", 200, `"language":"go"`},
		{"/api/generated/7", 200, `"reversed":"nodileH"`},
		{"/api/generated/8192", 200, `"workScore":2490813333`},
		{"/api/generated/0", 400, `"error"`},
		{"/api/strings/stra%C3%9Fe", 200, `"uppercase":"STRAßE"`},
		{"/api/strings/a+b%2Fc%2525", 200, `"input":"a+b/c%25"`},
		{"/api/strings/%FF", 400, `"error"`},
		{"/api/strings/", 404, `"error"`},
		{"/api/strings/a/b", 404, `"error"`},
		{"/api/strings/%zz", 400, `"error"`},
	} {
		var ctx fasthttp.RequestCtx
		ctx.Request.SetRequestURI(tc.path)
		handle(&ctx)
		status, body := ctx.Response.StatusCode(), string(ctx.Response.Body())
		if status != tc.status || !strings.Contains(body, tc.holds) {
			t.Errorf("%s: got %d %.200s, want %d with %s", tc.path, status, body, tc.status, tc.holds)
		}
	}
}
