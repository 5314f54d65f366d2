package cpugroup

import (
	"strings"
	"testing"

	"abreast/internal/result"
)

// stack reads frames between " > ", each a function with " in FILE" if it has one.
func stack(text string) (frames []*result.Frame) {
	for frame := range strings.SplitSeq(text, " > ") {
		function, file, _ := strings.Cut(frame, " in ")
		frames = append(frames, &result.Frame{Function: function, File: file})
	}
	return frames
}

func TestStacksGetTheirGroupAndTheirFunction(t *testing.T) {
	for _, c := range []struct {
		stack   string
		group   Group
		charged string
	}{
		{"net/http.(*conn).serve > main.get > strings.Repeat > runtime.memmove", Own, "main.get"},
		{"net/http.(*conn).serve > shop/cart.Total > runtime.newobject > runtime.memclrNoHeapPointers", Collector, "shop/cart.Total"},
		{"net/http.(*conn).serve > bufio.(*Writer).Flush > syscall.write > [kernel]", Kernel, "syscall.write"},
		{"main.get > log/slog.(*Logger).log > time.Now", Logging, "main.get"},
		{"main.get > log.(*Logger).output", Logging, "main.get"},
		{"main.get > github.com/acme/shop/store.Load in /src/store.go > database/sql.(*DB).Query", Database, "github.com/acme/shop/store.Load"},
		{"main.get > github.com/google/uuid.New in /go/pkg/mod/github.com/google/uuid@v1.6.0/uuid.go", Own, "main.get"},
		{"runtime.morestack > runtime.newstack > runtime.copystack", Collector, "runtime.copystack"},
		{"runtime.mcall > runtime.schedule > runtime.nanotime", Scheduler, "runtime.nanotime"},
		{"java.lang.Thread.run > org.apache.catalina.Valve.invoke > com.acme.Api.get > com.fasterxml.jackson.Mapper.write > java.util.Arrays.copyOf", JSON, "com.acme.Api.get"},
		{"java.lang.Thread.run > sun.net.httpserver.ServerImpl$Exchange.run > java.lang.String.split", HTTP, "java.lang.String.split"},
		{"org.eclipse.jetty.Server.handle > org.http4k.core.UriTemplate.matches > kotlin.text.Regex.replace", HTTP, "kotlin.text.Regex.replace"},
		{"shop.Store.add > app.cash.sqldelight.driver.jdbc.JdbcDriver.execute", Database, "shop.Store.add"},
		{"emit in node:events > handle in /app/node_modules/express/lib/router.js > price in /app/price.js > RegExp: ^a+", Own, "price"},
		{"parserOnIncoming in node:_http_server > emit in node:events", HTTP, "emit"},
		{"get in /app/views.py > execute in /app/.venv/lib/python3.11/site-packages/django/db/backends/utils.py", Database, "get"},
		{"get in /app/views.py > _total in /app/cart.py > free in /app/cart.py", Own, "free"},
		{"get in /app/http/views.py > dumps in /usr/lib/python3.11/json/__init__.py", JSON, "get"},
		{"tokio::runtime::task::poll > <hyper::proto::Conn as core::future::Future>::poll > shop::price > malloc in /lib/libc.so.6", Collector, "shop::price"},
		{"[unknown] in /app/server > [unknown]", Other, "[unknown]"},
		{"[collector] > [kernel]", Kernel, "[collector]"},
		{"[collector] > VMThread::run > DefNewGeneration::collect", Collector, "[collector]"},
		{"[compiler] > Compile::Code_Gen > PhaseChaitin::Split", Compiler, "[compiler]"},
		{"[compiler] > Arena::grow > malloc in /lib/libc.so.6", Compiler, "[compiler]"},
		{"shop.Api.get > java.lang.Throwable.fillInStackTrace > JVM_FillInStackTrace in /jdk/lib/server/libjvm.so", Own, "shop.Api.get"},
	} {
		var classifier Classifier
		frames := stack(c.stack)
		if group, charged := classifier.OfStack(frames), frames[classifier.Charged(frames)].Function; group != c.group || charged != c.charged {
			t.Errorf("%s: %s, charged to %s", c.stack, group, charged)
		}
	}
}
