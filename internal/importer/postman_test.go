package importer

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const libraryCollection = `{
  "info": {"name": "Library", "schema": "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"},
  "variable": [{"key": "host", "value": "localhost:3000"}, {"key": "api", "value": "http://{{host}}/v1"},
    {"key": "password", "value": "hunter2"}, {"key": "token", "value": ""}, {"key": "pages", "value": 7}],
  "auth": {"type": "bearer", "bearer": [{"key": "token", "value": "{{token}}"}]},
  "item": [
    {"name": "Account", "auth": {"type": "noauth"}, "item": [
      {"name": "Sign up", "request": {"method": "POST", "url": "{{api}}/signup",
        "body": {"mode": "urlencoded", "urlencoded": [{"key": "password", "value": "{{password}}"}, {"key": "off", "value": "1", "disabled": true}]}}},
      {"name": "Log in", "request": {"method": "POST", "url": "{{api}}/login",
        "body": {"mode": "formdata", "formdata": [{"key": "password", "value": "{{password}}", "type": "text"}]}},
        "event": [{"listen": "test", "script": {"exec": ["pm.collectionVariables.set('token', pm.response.json().data.token);"]}}]}]},
    {"name": "Add", "request": {"method": "POST", "url": {"raw": "stale", "host": ["{{api}}"], "path": ["books"]},
      "body": {"mode": "raw", "raw": "{\"title\": \"Café // {{$guid}}\", /* few */\"pages\": {{pages}}}", "options": {"raw": {"language": "json"}}}},
      "event": [{"listen": "test", "script": {"exec": [
        "pm.test('made', () => { pm.response.to.have.status(201); pm.expect(pm.response.json().title).to.be.a('string') });",
        "const {id, unused} = pm.response.json()", "pm.environment.set('book id', id); pm.environment.set('unused', unused)"]}}]},
    {"name": "Read", "request": {"header": [{"key": "X-Off", "value": "1", "disabled": true}],
      "body": {"mode": "raw", "raw": "pruned"},
      "url": {"host": ["{{api}}"], "path": ["books", ":id"], "variable": [{"key": "id", "value": "{{book id}}"}],
        "query": [{"key": "q", "value": "a&b c"}, {"key": "off", "value": "1", "disabled": true}, {"key": "flag", "value": null}]}}},
    {"name": "Elsewhere", "request": "https://status.example.com/ping"},
    {"name": "Signed", "request": {"url": "{{api}}/files", "auth": {"type": "awsv4"}}}
  ]
}`

func TestACollectionBecomesAFlow(t *testing.T) {
	c := mustConvert(t, libraryCollection)
	w := c.flow(t)
	wantSent(t, w.Setup, "POST /v1/signup | password=${PASSWORD}")
	wantSent(t, w.Login, "POST /v1/login | password=${PASSWORD} | → token=data.token")
	wantSent(t, w.Steps,
		`POST /v1/books | {"title": "Café // ${uuid}", "pages": 7} | Authorization: Bearer ${token} | Content-Type: application/json | → book_id=id`,
		"GET /v1/books/${book_id}?q=a%26b%20c&flag | Authorization: Bearer ${token}")
	c.wantNotes(t, `https://status.example.com is left out`, `"Signed" is left out: its authorization, "awsv4"`, `There are others in "Add"`)
	if c.plan.Subjects[0].URL != "http://localhost:3000" || strings.Contains(c.text, "hunter2") || strings.Count(c.text, "follow: true") != 1 {
		t.Errorf("got:\n%s", c.text)
	}
}

func collectionOf(items ...string) string { return `{"item": [` + strings.Join(items, ",") + "]}" }

func scripted(listen, script string) string {
	return fmt.Sprintf(`{"name": "A", "request": "localhost/a", "event": [{"listen": %q, "script": {"exec": %s}}]}`, listen, jsonText(script))
}

func TestScriptsSetVariables(t *testing.T) {
	for script, want := range map[string]string{
		`var d = JSON.parse(responseBody); postman.setEnvironmentVariable("v", d.items[0]["a.b"])`:      `items.0.a\.b ${v}`,
		`const user = pm.response.json().user || {}; if (user.id) { pm.globals.set("v", user.id) }`:     "user.id ${v}",
		`pm.test("t", function () { let d; d = pm.response.json(); pm.variables.set("v", d?.[0].id) })`: "0.id ${v}",
		"pm.environment.set('v', `Token ${pm.response.json().key}`)":                                    "key Token ${v}",
		`pm.environment.set("v", pm.response.headers.get("ETag"))`:                                      "ETag ${v}",
		`pm.environment.set("v", "u" + Math.floor(Math.random() * 1000) + '@a.test')`:                   " u${seq}@a.test",
		`pm.environment.set("v", "u" + new Date().getTime())`:                                           " u${seq}",
		`pm.environment.set("v", pm.variables.replaceIn("{{$randomFirstName}}"))`:                       " ${seq}",
		`// pm.environment.set("v", pm.response.json().id)`:                                             " ${V}",
		`pm.environment.set("v", pm.response.json().id + 1)`:                                            " ${V}",
		`let a = "x"; a += "y"; pm.environment.set("v", a)`:                                             " ${V}",
		`pm.environment.set("v", pm.response.json().items.find(i => i.ok).id)`:                          " ${V}",
		`pm.environment.set("v", pm.response.json().id`:                                                 " ${V}",
	} {
		c := mustConvert(t, collectionOf(scripted("test", script), `{"request": {"url": "localhost/b", "header": "X-V: {{v}}"}}`))
		steps := c.flow(t).Steps
		if got := steps[0].Capture["v"].JSON + steps[0].Capture["v"].Header + " " + steps[1].Headers["X-V"]; got != want {
			t.Errorf("%s gives %q, want %q", script, got, want)
		}
		if want == " ${V}" && script[0] != '/' {
			c.wantNotes(t, `script of "A"`)
		}
	}
}

func TestScriptsTestAStatus(t *testing.T) {
	for script, want := range map[string]string{
		`pm.response.to.have.status(404)`:                                                 "404",
		`pm.response.to.have.status("Created")`:                                           "201",
		`pm.test("t", () => pm.response.to.be.success)`:                                   "2xx",
		`pm.expect(pm.response.code).to.be.oneOf([201, 202])`:                             "201, 202",
		`pm.expect(pm.response.code).to.equal(204)`:                                       "204",
		`var ok = responseCode.code === 200 || 304 == responseCode.code; tests["t"] = ok`: "200, 304",
		`pm.response.to.not.have.status(500)`:                                             "",
		`pm.expect(pm.response.code).to.not.eql(500)`:                                     "",
		`tests["t"] = responseCode.code !== 500`:                                          "",
		`if (pm.environment.get("strict")) pm.response.to.have.status(418)`:               "",
	} {
		c := mustConvert(t, collectionOf(scripted("test", script)))
		if want == "" && (strings.Contains(c.text, "expect") || len(c.Notes) != 1) || want != "" && !strings.Contains(c.text, "status: ["+want+"]") {
			t.Errorf("%s gives:\n%s", script, c.text)
		}
	}
}

func TestPostmanAuthorizationKeepsItsSecretsOut(t *testing.T) {
	for auth, want := range map[string]string{
		`"bearer", "bearer": {"token": "s3cr3t"}`:                                                         "GET /a | Authorization: Bearer ${TOKEN}",
		`"basic", "basic": [{"key": "username", "value": "ada"}, {"key": "password", "value": "s3cr3t"}]`: "GET /a | Authorization: ${AUTHORIZATION}",
		`"apikey", "apikey": {"key": "X-Id", "value": "s3cr3t"}`:                                          "GET /a | X-Id: ${X_ID}",
		`"apikey", "apikey": {"key": "k", "value": "s3cr3t", "in": "query"}`:                              "GET /a?k=${K}",
		`"oauth2", "oauth2": {"accessToken": "s3cr3t"}`:                                                   "GET /a | Authorization: Bearer ${ACCESS_TOKEN}",
	} {
		c := mustConvert(t, collectionOf(`{"request": {"url": "localhost/a", "auth": {"type": `+auth+`}}}`))
		if wantSent(t, c.flow(t).Steps, want); strings.Contains(c.text, "s3cr3t") {
			t.Errorf("got:\n%s", c.text)
		}
	}
}

func TestACollectionAimsOnlyAtThisMachine(t *testing.T) {
	environment := func(server string) string {
		return `{"values": [{"key": "server", "value": "` + server + `", "enabled": true}]}`
	}
	far, near := []string{"live.postman_environment.json", environment("https://example.com/v1")}, []string{"dev.postman_environment.json", environment("http://localhost:3000/v2")}
	for _, c := range []struct {
		url, want string
		files     []string
	}{
		{"https://example.com/a", "http://localhost:8080 GET /a", nil},
		{"https://{{host}}:{{port}}/a", "http://localhost:8080 GET /a", nil},
		{"{{server}}/a", "http://localhost:8080 GET ${base}a", nil},
		{"{{server}}/a", "http://localhost:8080 GET /v1/a", far},
		{"{{server}}/a", "http://localhost:3000 GET /v2/a", slices.Concat(far, near)},
	} {
		got := mustConvert(t, collectionOf(`{"request": "`+c.url+`"}`), c.files...)
		if got.plan.Subjects[0].URL+" "+got.flow(t).Steps[0].Request != c.want {
			t.Errorf("%s gives:\n%s", c.url, got.text)
		}
	}
}

func TestATokenFromAnotherServerComesFromTheEnvironment(t *testing.T) {
	login := strings.Replace(scripted("test", `pm.globals.set("token", pm.response.json().token)`), "localhost", "login.example.com", 1)
	c := mustConvert(t, collectionOf(login, `{"request": "localhost/b?t={{token}}"}`))
	wantSent(t, c.flow(t).Steps, "GET /b?t=${TOKEN}")
}

func TestAnUploadIsTakenOnlyFromBesideTheCollection(t *testing.T) {
	outside := folderWith(t, "photo.jpg", "private") + "/photo.jpg"
	input := collectionOf(`{"request": {"method": "POST", "url": "localhost/a", "body": {"mode": "formdata", "formdata": [{"key": "f", "type": "file", "src": "` + outside + `"}]}}}`)
	wantRefusal(t, input, "beside the collection")
	if c := mustConvert(t, input, "photo.jpg", "shared"); string(c.Files[1].Content) != "shared" {
		t.Errorf("got %q", c.Files[1].Content)
	}
}

func TestADamagedCollectionGetsItsCause(t *testing.T) {
	wantRefusal(t, libraryCollection[:300], "line 4")
	wantRefusal(t, "{\"item\": [\n{\"item\": 3}]}", "line 2")
	wantRefusal(t, "{\"item\": [\n{\"name\": \"a\"},\n{\"request\": {\"header\": 3}}]}", "line 3")
	wantRefusal(t, `{"item": []}`, "no request")
	wantRefusal(t, `{"requests": []}`, "v2.1")
	wantRefusal(t, `{"values": [], "_postman_variable_scope": "environment"}`, "a Postman environment")
	wantRefusal(t, `{"variable": [{"key": "a", "value": "{{a}}{{a}}{{a}}"}], "item": [{"request": "localhost/{{a}}"}]}`, "without end")
	wantRefusal(t, collectionOf(`{"request": "ws://localhost/a"}`), "does not start with http")
}

func TestANoteSpellsAVariableAsAStudyDoes(t *testing.T) {
	mustConvert(t, collectionOf(`{"request": "http://localhost/{{$timestamp}}"}`)).wantNotes(t, "becomes ${now},")
}
