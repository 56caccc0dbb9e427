package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/pinot-guard/pinot-guard/shared/config"
)

const noRemedies = "remediation: {remedies: []}"

var blankFiles = []string{"", " \n\n", "\r\n", "\ufeff", "\xff\xfe", "# remediation:\n#   remedies: []\n", "---\n", "---\n# nothing\n...\n", "null"}

func anyConfig(*config.Config) error { return nil }

// appWith returns a command line that names a config file, and a function that rewrites the file.
func appWith(t *testing.T, text string) (_ *App, rewrite func(string)) {
	path := filepath.Join(t.TempDir(), "guard.yml")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(text)
	a := New("test", "", ":0", IO{Out: io.Discard, Err: io.Discard})
	if _, err := a.Parse([]string{"--pinot.controller-url=127.0.0.1:1", "--config.file=" + path}); err != nil {
		t.Fatal(err)
	}
	return a, write
}

// startWith starts a program on a config file, and returns a function that rewrites the file and reloads.
func startWith(t *testing.T, text string) (_ *Runtime, reload func(string) error) {
	a, write := appWith(t, text)
	r, err := a.Start(anyConfig)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	t.Cleanup(r.Close)
	return r, func(text string) error {
		write(text)
		return r.load()
	}
}

func TestAReloadRefusesAFileThatLostItsSettings(t *testing.T) {
	r, reload := startWith(t, noRemedies)
	for _, blank := range blankFiles {
		if err := reload(blank); err == nil || !strings.Contains(err.Error(), "guard.yml: the file is empty") {
			t.Errorf("%q: %v", blank, err)
		}
		if remedies := r.Config().Remediation.Remedies; len(remedies) != 0 || testutil.ToFloat64(r.reloadOK) != 0 {
			t.Fatalf("%q allows %q, or counts as loaded", blank, remedies)
		}
	}
	if err := reload("{}"); err != nil || len(r.Config().Remediation.Remedies) == 0 {
		t.Errorf("{} does not bring the defaults back: %v", err)
	}
}

func TestABlankFileIsRefusedAtTheStart(t *testing.T) {
	for _, blank := range blankFiles {
		a, _ := appWith(t, blank)
		_, startErr := a.Start(anyConfig)
		for _, err := range []error{startErr, a.CheckConfig(anyConfig)} {
			if err == nil || !strings.Contains(err.Error(), "write {} in it") {
				t.Errorf("%q: %v", blank, err)
			}
		}
	}
}

func TestAConfigThatComesThroughAPipeIsUsed(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	_, _ = writer.WriteString(noRemedies)
	_ = writer.Close()
	a, _ := appWith(t, "")
	a.configFile = fmt.Sprint("/dev/fd/", reader.Fd())
	r, err := a.Start(anyConfig)
	if err != nil || len(r.Config().Remediation.Remedies) != 0 {
		t.Fatalf("the defaults are in use: %v", err)
	}
	r.Close()
}
