package study

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAMistakeInAGRPCCallPointsAtItsOwnLine(t *testing.T) {
	dir := t.TempDir()
	const proto = `syntax = "proto2"; package shop;
service Prices { rpc Get(Query) returns (Query); rpc Put(Price) returns (Price); }
message Query { optional int64 id = 1; }
message Price { required int64 id = 1; }`
	if err := os.WriteFile(filepath.Join(dir, "shop.proto"), []byte(proto), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ method, key, want string }{
		{"Get", `body: '{"ids": 1}'`, `:7:11: shop.Query has no field "ids"`},
		{"Get", `body: '{"id": true}'`, ":7:11: the body is not a valid shop.Query"},
		{"Get", "events: 2", ":7:13: it responds with one message"},
		{"Get", "expect: {json: {ids: 1}}", `:7:21: shop.Query has no field "ids"`},
		{"Get", "expect: {absent: [id, ids]}", `:7:27: shop.Query has no field "ids"`},
		{"Get", "capture: {n: ids}", `:7:15: shop.Query has no field "ids"`},
		{"Got", "body: '{}'", ":6:11: shop.Prices has no method Got"},
		{"Put", "", ":6:11: the body is not a valid shop.Price"},
	} {
		text := subjects + "workloads:\n  w:\n    proto: shop.proto\n    grpc: shop.Prices/" + c.method + "\n    " + c.key
		if got := refusal(dir, text); !strings.Contains(got, c.want) {
			t.Errorf("%s\ngave: %s\nwant: %s", c.key, got, c.want)
		}
	}
}
