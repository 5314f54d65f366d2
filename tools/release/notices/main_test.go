package main

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

const project = `
-- go.mod --
module app
go 1.26
require (
	a.test/lib v1.2.3
	a.test/mac v1.0.0
)
replace a.test/lib => ./lib
replace a.test/mac => ./mac
-- LICENSE --
our own terms
-- main.go --
package main
import _ "a.test/lib/used"
-- main_darwin.go --
package main
import _ "a.test/mac"
-- lib/go.mod --
module a.test/lib
-- lib/LICENSE.md --
the library's terms
-- lib/NOTICE --
the library's notice
-- lib/THIRD_PARTY_LICENSES/Other --
borrowed terms
-- lib/used/COPYING --
the package's terms
-- lib/used/license.go --
package used
-- lib/unused/LICENSE --
unlinked terms
-- mac/go.mod --
module a.test/mac
-- mac/NOTICE --
a notice is no licence
-- mac/mac.go --
package mac
`

func TestAllThatIsLinkedHasItsTexts(t *testing.T) {
	files, err := txtar.FS(txtar.Parse([]byte(project)))
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", files); err != nil {
		t.Fatal(err)
	}
	text, err := notices("linux", "arm64", ".")
	if err != nil {
		t.Fatal(err)
	}
	for part, want := range map[string]bool{
		"The Go Authors": true, "a.test/lib v1.2.3: LICENSE.md\n\nthe library's terms": true,
		"the library's notice": true, "borrowed terms": true, "the package's terms": true,
		"our own terms": false, "unlinked terms": false, "package used": false, "a.test/mac": false,
	} {
		if strings.Contains(string(text), part) != want {
			t.Errorf("holding %q should be %v", part, want)
		}
	}
	if _, err := notices("darwin", "arm64", "."); err == nil || !strings.Contains(err.Error(), "a.test/mac v1.0.0 has no licence") {
		t.Errorf("a module with no licence gave %v", err)
	}
}
