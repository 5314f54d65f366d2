package secret

import "testing"

func TestScrub(t *testing.T) {
	var s Set
	s.Add("p@ss word", "true", "8080")
	s.AddNamed("Authorization", "Bearer opensesame")
	s.AddNamed("Cookie", "theme=dark; session=abcdefgh")
	s.AddNamed("Accept", "text/plain")
	for text, want := range map[string]string{
		"p@ss word, p%40ss+word, cEBzcyB3b3Jk": "[hidden], [hidden], [hidden]",
		"bad opensesame and abcdefgh":          "bad [hidden] and [hidden]",
		"postgres://me:hunter2@db/x":           "postgres://me:[hidden]@db/x",
		`{"access_token": "unknown-one"}`:      `{"access_token": "[hidden]"}`,
		"./a --password=hunter2 -v":            "./a --password=[hidden] -v",
		"true on 8080, text/plain":             "true on 8080, text/plain",
		"./a --token=$TOKEN":                   "./a --token=$TOKEN",
	} {
		if got := s.Scrub(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}
