package tools

import (
	"strings"
	"testing"
)

func TestAProgramThatCannotBeFetchedSaysWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("PINOT_GUARD_CACHE", t.TempDir())
	for name := range condaPrograms {
		_, err := Program(t.Context(), name)
		want := "install " + name + ", or micromamba"
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, want)
		}
	}
}
