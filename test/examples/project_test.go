//go:build linux

package examples_test

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"abreast/internal/needtest"
	"abreast/internal/testserver"
	"abreast/internal/testserver/protocols"
)

// project is what the examples take for granted: programs, files, and servers that are up.
type project struct {
	bin string
	env []string
	// addresses turns the docs' ports into those of the servers.
	addresses *strings.Replacer
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shell(t *testing.T, dir, script string, args ...string) {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func newProject(t *testing.T) *project {
	for _, program := range []string{"git", "node", "mvn", "redis-server"} {
		needtest.Program(t, program)
	}
	needtest.WarmGo(t)
	p := &project{bin: t.TempDir()}
	_, err := testserver.BuildAbreast(p.bin)
	must(t, err)
	shell(t, root, `go build -o "$1" golang.org/x/perf/cmd/benchstat`, p.bin)
	shell(t, unpack(t), `go build -o "$1/server" .`, p.bin)
	shell(t, root, `go build -o "$1/shop" ./internal/testserver/protocols/cmd`, p.bin)
	shop := serveProtocols(t)
	p.addresses = strings.NewReplacer("localhost:8080", p.serve(t), "localhost:8081", p.serve(t), "localhost:8082", shop, "localhost:50051", shop)

	p.env = append(os.Environ(), "PATH="+p.bin+":"+os.Getenv("PATH"), "GOBIN="+p.bin, "GRAALVM_HOME=")
	return p
}

func unpack(t *testing.T) string {
	archive, err := txtar.ParseFile("testdata/project.txtar")
	must(t, err)
	dir := filepath.Join(t.TempDir(), "notes")
	must(t, txtar.Write(archive, dir))
	return dir
}

// serve starts the project's server for the length of the test, and returns its address.
func (p *project) serve(t *testing.T) string {
	cmd := exec.CommandContext(t.Context(), filepath.Join(p.bin, "server"))
	cmd.Env, cmd.SysProcAttr = []string{"PORT=0"}, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // a test that times out cleans nothing up
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	address, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(address)
}

// serveProtocols serves gRPC, WebSockets and events for the length of the test, and returns their address.
func serveProtocols(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	go new(protocols.Server).Serve(t.Context(), listener)
	return listener.Addr().String()
}

// checkout is a fresh git repository of the project, with its servers built and a results folder named DIR, OLD and NEW.
func (p *project) checkout(t *testing.T) string {
	dir := unpack(t)
	must(t, os.CopyFS(filepath.Join(dir, "DIR"), os.DirFS(filepath.Join(root, "test/commands/testdata/format1"))))
	shell(t, dir, `git init -q -b main
git add go.mod main.go
git -c user.name=test -c user.email=test@example.com commit -qm notes
git -c user.name=test -c user.email=test@example.com commit -qm change --allow-empty
ln -s "$1/server" "$1/shop" .
ln -s DIR OLD
ln -s DIR NEW`, p.bin)
	return dir
}
