package importer

import (
	"strings"
	"testing"

	"abreast/internal/study"
)

func TestProjectsAreRecognised(t *testing.T) {
	for _, c := range []struct {
		files      []string
		build, run string
	}{
		{[]string{"go.mod", "", "main.go", "package main", "package.json", "{}"}, "go build -o service.bin .", "./service.bin"},
		{[]string{"go.mod", "", "lib.go", "package lib", "cmd/admin/main.go", "package main", "cmd/server/main.go", "package main"}, "./cmd/server", "./service.bin"},
		{[]string{"pom.xml", "org.springframework.boot", "mvnw", ""}, "./mvnw -q -B -o", "target/*.jar"},
		{[]string{"pom.xml", "io.quarkus"}, "mvn ", "target/quarkus-app/quarkus-run.jar"},
		{[]string{"settings.gradle.kts", "", "app/build.gradle.kts", "plugins {\n  application\n}"}, "installDist", "app/build/install/*/bin"},
		{[]string{"build.gradle", "id 'org.springframework.boot'"}, "assemble", "build/libs/*.jar"},
		{[]string{"Cargo.toml", "[package]\nversion = \"1\"\nname = \"shop\"\n[lib]\nname = \"other\""}, "cargo build --release", "./target/release/shop"},
		{[]string{"Cargo.toml", "[package]\r\nname = \"shop\"\r\n\r\n[[bin]]\r\npath = \"a.rs\"\r\nname = \"shopd\""}, "cargo", "./target/release/shopd"},
		{[]string{"package.json", `{"scripts": {"start": "node src/app.js"}}`}, "", "node src/app.js"},
		{[]string{"package.json", `{"scripts": {"start": "next start", "build": "x"}, "dependencies": {"a": "1"}}`, "package-lock.json", ""}, "npm ci && npm run build", "npm start"},
		{[]string{"server.py", "import http.server"}, "", "python3 server.py"},
		{[]string{"requirements.txt", "fastapi", "app/main.py", "api = FastAPI()"}, "-r requirements.txt", "uvicorn app.main:api"},
		{[]string{"requirements.txt", "Flask\ngunicorn", "app.py", "app = Flask(__name__)"}, "venv", "gunicorn app:app"},
	} {
		dir := folderWith(t, c.files...)
		subject := subjectsFor(t, dir)[0]
		if !strings.Contains(subject.Build, c.build) || (c.build == "") != (subject.Build == "") || !strings.Contains(subject.Run, c.run) {
			t.Errorf("%q: builds with %q and runs %q", c.files, subject.Build, subject.Run)
		}
	}
}

func subjectsFor(t *testing.T, dir string) []*study.Subject {
	t.Helper()
	result, err := ForProject(dir)
	if err != nil {
		t.Fatal(err)
	}
	s, err := study.Parse("study", result.Files[0].Content, dir)
	if err == nil {
		_, err = s.Select(study.Selection{})
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, result.Files[0].Content)
	}
	return s.Subjects
}

func TestSubfoldersBecomeSubjects(t *testing.T) {
	subjects := subjectsFor(t, folderWith(t, "New One/server.js", "", "docs/a.md", "", "old/go.mod", "", ".hidden/go.mod", ""))
	if len(subjects) != 2 || subjects[0].Name != "new-one" || subjects[1].Name != "old" {
		t.Errorf("got %d subjects, the first %+v", len(subjects), subjects[0])
	}
	if subject := subjectsFor(t, t.TempDir())[0]; subject.URL != fallbackOrigin {
		t.Errorf("an empty folder gives %+v", subject)
	}
}
