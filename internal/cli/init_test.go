package cli

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"abreast/internal/builtin"
	"abreast/internal/needtest"
	"abreast/internal/testserver"
)

func TestInitNeverOverwrites(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	callMain(t.Context(), "curl a.test/x --retry 2 -b s=1", "init", dir, "--from", "-").want(t, 0, "1 request to http://a.test", "--retry", "Set COOKIE")
	first, _ := os.ReadFile(filepath.Join(dir, "study.yaml"))
	for _, from := range [][]string{nil, {"--from", "curl b.test"}, {"--from", builtin.Names()[0]}} {
		callMain(t.Context(), "", append([]string{"init", dir}, from...)...).want(t, 2, "already there")
	}
	entries, _ := os.ReadDir(dir)
	if last, _ := os.ReadFile(filepath.Join(dir, "study.yaml")); len(first) == 0 || string(last) != string(first) || len(entries) != 1 {
		t.Errorf("the folder has %d files, and its study became:\n%s", len(entries), last)
	}
}

func TestWrongInitCallsWriteNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	for from, cure := range map[string]string{"absent.jmx": builtin.Names()[0], "curl": "in quotes", "curl -s": "no URL", "init.go": "not a JMeter plan", "": "is empty"} {
		callMain(t.Context(), "", "init", dir, "--from", from).want(t, 2, cure)
	}
	callMain(t.Context(), "", "init", "init.go").want(t, 2, "--from init.go")
	if _, err := os.Stat(dir); err == nil {
		t.Error("the folder was made")
	}
}

// TestInitWritesStudiesThatRun needs the real program, which starts itself as its generator.
func TestInitWritesStudiesThatRun(t *testing.T) {
	program, err := testserver.BuildAbreast(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	abreast := func(t *testing.T, dir string, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "ABREAST_CACHE="+t.TempDir(), "AUTHORIZATION=Bearer new")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("abreast %s: %v\n%s", strings.Join(args, " "), err, out)
		}
	}
	t.Run("project", func(t *testing.T) { initProject(t, abreast) })
	t.Run("curl", func(t *testing.T) { initCurl(t, abreast) })
	t.Run("go-java-go", func(t *testing.T) {
		runPublicPlan(t, abreast, "go-java-go", []string{"iterations: 1000000", "iterations: 3000"}, map[string]int{`POST /uppercase application/json {"s":"hello"}`: 1})
	})
	t.Run("petclinic", func(t *testing.T) {
		runPublicPlan(t, abreast, "petclinic", []string{"iterations: 5000", "iterations: 300", "to: 500", "to: 20", "think: 300ms", "think: 1ms"}, petclinicRequests())
	})
}

type programCall func(t *testing.T, dir string, args ...string)

func initProject(t *testing.T, abreast programCall) {
	needtest.Program(t, "node")
	dir := t.TempDir()
	for name, content := range map[string]string{
		"package.json": `{"scripts": {"start": "node server.js"}}`,
		"server.js":    `require('http').createServer((request, answer) => answer.end('hello')).listen(process.env.PORT);`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	abreast(t, dir, "init")
	abreast(t, dir, "verify")
}

func initCurl(t *testing.T, abreast programCall) {
	curl := needtest.Program(t, "curl")
	server := newRequestLog(t, func(r *http.Request, body string) string {
		return strings.Join([]string{r.Method, r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("Content-Type"), body}, " ")
	}, answerNote)
	command := " -s -X PATCH '" + server.URL + "/notes?q=a%20b' -H 'Authorization: Bearer %s' -d 'a=${1}' --data-urlencode 'b=é&'"
	token := func(value string) string { return strings.Replace(command, "%s", value, 1) }
	if err := exec.Command("sh", "-c", curl+" --noproxy '*'"+token("new")).Run(); err != nil {
		t.Fatal(err)
	}
	want := server.take()
	dir := t.TempDir()
	abreast(t, dir, "init", "--from", "curl"+token("old"))
	abreast(t, dir, "verify")
	got := server.take()
	for request := range want {
		if got[request] == 0 {
			t.Errorf("curl sent %s, and the study %v", request, got)
		}
	}
}

// petclinicRequests gives how often each request comes in three iterations.
func petclinicRequests() map[string]int {
	want := map[string]int{}
	for _, path := range []string{"/", "/resources/css/petclinic.css", "/webjars/bootstrap/dist/js/bootstrap.bundle.min.js", "/vets.html", "/owners/find", "/owners?lastName="} {
		want["GET "+path] = 3
	}
	for n := 1; n <= 3; n++ {
		want[fmt.Sprint("GET /owners/", n)] = 1
		for path, form := range map[string]string{
			"/edit":                               fmt.Sprintf("address=1234+Test+St.&city=TestCity&firstName=Test&lastName=%d&telephone=612345678", n),
			"/pets/new":                           fmt.Sprintf("birthDate=2020-12-20&name=Test+Fluffy+%d&type=cat", n),
			fmt.Sprintf("/pets/%d/visits/new", n): "date=2013-02-22&description=visit",
		} {
			want[fmt.Sprint("GET /owners/", n, path)] = 1
			want[fmt.Sprint("POST /owners/", n, path, " application/x-www-form-urlencoded ", form)] = 1
		}
	}
	return want
}

// runPublicPlan converts a plan, shortens it by the replacements, and runs it against a server of
// the test's. The server must get just the wanted requests, in their shares.
func runPublicPlan(t *testing.T, abreast programCall, name string, shorter []string, shares map[string]int) {
	plan, _ := filepath.Abs("../../../shared/samples/jmeter/" + name + ".jmx")
	if _, err := os.Stat(plan); err != nil {
		t.Skip("the public plans are not here")
	}
	server := newRequestLog(t, func(r *http.Request, body string) string {
		kind := r.Header.Get("Content-Type")
		if form, err := url.ParseQuery(body); err == nil && strings.Contains(kind, "form") {
			body = form.Encode()
		}
		return strings.TrimSpace(strings.Join([]string{r.Method, r.RequestURI, kind, body}, " "))
	}, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && name == "petclinic" {
			http.Redirect(w, r, "/owners/1", http.StatusFound)
		}
	})
	dir := t.TempDir()
	abreast(t, dir, "init", "--from", plan)
	path := filepath.Join(dir, "study.yaml")
	text, _ := os.ReadFile(path)
	changed := strings.NewReplacer(append(shorter, "url: http://localhost:8080", "url: "+server.URL, "over: 10s", "over: 100ms")...).Replace(string(text))
	if !strings.Contains(changed, server.URL) || os.WriteFile(path, []byte(changed), 0o600) != nil {
		t.Fatalf("the study could not be pointed at the test's server:\n%s", text)
	}
	abreast(t, dir, "run", "--rounds", "1")

	var iterations int
	if _, err := fmt.Sscanf(shorter[1], "iterations: %d", &iterations); err != nil {
		t.Fatal(err)
	}
	cycles, want := iterations/max(shares["GET /"], 1), map[string]int{}
	for request, share := range shares {
		want[request] = cycles * share
	}
	// A run first sends a few iterations that check the answers.
	const checks = 30
	if diff := cmp.Diff(want, server.take(), cmp.Comparer(func(a, b int) bool { return max(a-b, b-a) <= checks })); diff != "" {
		t.Error(diff)
	}
}
