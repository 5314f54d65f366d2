//go:build unix

package run

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"abreast/internal/study"
)

func TestEachJDKDoesNotRepeatAJDK8(t *testing.T) {
	home := t.TempDir()
	if err := errors.Join(
		os.Mkdir(filepath.Join(home, "bin"), 0o700), os.WriteFile(filepath.Join(home, "bin", "javac"), nil, 0o700),
		os.WriteFile(filepath.Join(home, "release"), []byte(`JAVA_VERSION="1.8.0_392"`), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	t.Setenv("JAVA_HOME", home)
	variants, err := variantsOf(t.Context(), &study.Subject{Name: "jdk", EachJDK: true, Needs: []study.Need{{Name: "jdk", Version: "8"}}})
	if err != nil && !strings.Contains(err.Error(), "there is only 8") {
		t.Error(err)
	}
	for _, s := range variants {
		if s.Name == "jdk8" {
			t.Error("the usual JDK is among the others")
		}
	}
}
