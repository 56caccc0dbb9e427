//go:build e2e

package release

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var release = flag.String("release", "", "take a snapshot of this tree under that name")

func TestSnapshot(t *testing.T) {
	if *release == "" {
		t.Skip("run by make snapshot")
	}
	snapshot := filepath.Join("testdata", *release)
	if _, err := os.Stat(snapshot); err == nil {
		t.Fatalf("%s exists, and a snapshot never changes", snapshot)
	}
	today, journal := offered(t)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(journal)
	must(t, errors.Join(err, packer.Close()))

	must(t, os.MkdirAll(snapshot, 0o755))
	must(t, os.WriteFile(filepath.Join(snapshot, "names.txt"), []byte(strings.Join(today.sorted(), "\n")+"\n"), 0o644))
	must(t, os.WriteFile(filepath.Join(snapshot, "journal.db.gz"), packed.Bytes(), 0o644))
}
