//go:build linux

package commands_test

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"abreast/internal/builtin"
	"abreast/internal/needtest"
	"abreast/internal/report"
	"abreast/internal/study"
	"abreast/internal/toolchain"
)

// otherMakersServer starts a command, which is given its port, and returns its address.
func otherMakersServer(t *testing.T, command func(port string) []string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	addr := listener.Addr().String()
	listener.Close()
	call := command(strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	server := exec.Command(call[0], call[1:]...)
	if server.Stderr = t.Output(); server.Start() != nil {
		t.Fatalf("%v did not start", call)
	}
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			conn.Close()
			return addr
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func loaded(t *testing.T, status int, args ...string) (out report.LoadJSON) {
	t.Helper()
	if err := json.Unmarshal(abreast(t, t.TempDir(), append([]string{"load", "--json", "-t1"}, args...)...).exits(status).stdout.Bytes(), &out); err != nil {
		t.Fatal(err)
	}
	return out
}

func fileOf(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCountsAreThoseOfGRPCJava(t *testing.T) {
	needtest.Program(t, "mvn")
	tools, err := toolchain.Find(t.Context(), []study.Need{{Name: "jdk", Version: "25"}})
	if err != nil {
		needtest.Missing(t, err.Error())
	}
	dir := t.TempDir()
	if err := builtin.Copy("rpc", dir); err != nil {
		t.Fatal(err)
	}
	build := exec.Command("mvn", "-B", "-q", "-Dmaven.test.skip", "package")
	build.Dir, build.Env = filepath.Join(dir, "java"), tools.Apply(os.Environ())
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	url := "grpc://" + otherMakersServer(t, func(port string) []string {
		return append(append([]string{"env"}, tools.Apply(os.Environ())...), "java", "-cp", dir+"/java/target/rpc.jar:"+dir+"/java/target/libs/*", "testdata/servers/Counting.java", port)
	}) + "/strings.Strings/Transform"

	// With a count, no experiment follows the load.
	small := loaded(t, 1, "-c2", "--streams", "8", "-n3000", "-R1000", url)
	if small.Connections.Closed < 2 || small.Failed.Total() != small.Requests/10 || small.Statuses["UNAVAILABLE"] != small.Failed.Total() {
		t.Errorf("%+v", small)
	}
	large := loaded(t, 1, "-c1", "--streams", "3", "-n10", "--body", "@"+fileOf(t, `{"value": "`+strings.Repeat("x", 5<<20)+`"}`), url)
	if large.OK != 9 || large.Bytes < 9*5<<20 {
		t.Errorf("%+v", large)
	}
	loaded(t, 0, "-n1", "--body", `{"count": 1}`, "--expect-json", fmt.Sprint("hash=", small.Requests+large.Requests), url)
}

func TestCountsAreThoseOfAWebSocketServerInPython(t *testing.T) {
	const python = "/usr/bin/python3"
	if exec.Command(python, "-c", "import websockets").Run() != nil {
		needtest.Missing(t, "python3-websockets")
	}
	url := "ws://" + otherMakersServer(t, func(port string) []string { return []string{python, "testdata/servers/counting.py", port} })
	small := loaded(t, 0, "-c4", "-n2000", "-R1000", "--body", "héllo", "--expect-body", "héllo", url)
	large := loaded(t, 0, "-c2", "-n6", "--body", "@"+fileOf(t, strings.Repeat("\xff", 3<<20)), url)
	if small.OK != small.Requests || small.Connections.Opened != 4 || large.Bytes != 6*3<<20 {
		t.Errorf("%+v\n%+v", small, large)
	}
	loaded(t, 0, "-n1", "--timeout", "2s", "--body", "count", "--expect-body", fmt.Sprint(small.Requests+large.Requests), url)
}

func TestCountsAreThoseOfNginxOverHTTP2(t *testing.T) {
	nginx, dir := needtest.Daemon(t, "nginx"), t.TempDir()
	addr := otherMakersServer(t, func(port string) []string {
		return []string{nginx, "-p", dir, "-e", "stderr", "-c", fileOf(t, `daemon off; master_process off; pid pid; events {}
http {
  access_log access.log; keepalive_requests 50; http2_max_concurrent_streams 6;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  server { listen 127.0.0.1:`+port+` http2; return 200 hello; }
}`)}
	})
	got := loaded(t, 0, "-c3", "--streams", "8", "-n3000", "--expect-body", "hello", addr)
	log, _ := os.ReadFile(filepath.Join(dir, "access.log"))
	if served := strings.Count(string(log), `"GET / HTTP/2.0" 200`); got.OK != 3000 || served != 3000 || got.Connections.Opened < 3000/50 {
		t.Errorf("nginx served %d: %+v", served, got)
	}
}
