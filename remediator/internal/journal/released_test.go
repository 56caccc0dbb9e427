package journal

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	bolt "go.etcd.io/bbolt"
)

// leaves are the plain values of JSON documents, by their paths.
type leaves map[string]string

// movedHolds gives the holds of format 1 the paths that they have now. In these journals, more_holds has one at most.
var movedHolds = strings.NewReplacer("brakes.hold.", "brakes.holds.0.", "brakes.more_holds.0.", "brakes.holds.1.")

func (l leaves) add(path string, text json.RawMessage) {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case json.Unmarshal(text, &object) == nil:
		delete(object, "crc32")
		for name, value := range object {
			l.add(path+"."+name, value)
		}
	case json.Unmarshal(text, &list) == nil:
		for i, value := range list {
			l.add(fmt.Sprint(path, ".", i), value)
		}
	default:
		l[movedHolds.Replace(path)] = string(text)
	}
}

// plain returns the JSON of a record. From format 2 on, four bytes of checksum come before it.
func plain(tx *bolt.Tx, stored []byte) []byte {
	if stored == nil || string(tx.Bucket([]byte("meta")).Get([]byte("format_version"))) == "1" {
		return stored
	}
	return stored[4:]
}

// storedIn reads a journal with none of this package's code.
func storedIn(t *testing.T, path string) leaves {
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true})
	must(t, err)
	defer db.Close()
	stored := leaves{}
	must(t, db.View(func(tx *bolt.Tx) error {
		if brakes := tx.Bucket([]byte("meta")).Get([]byte("brakes")); brakes != nil {
			stored.add("brakes", plain(tx, brakes))
		}
		must(t, tx.Bucket([]byte("incidents")).ForEach(func(id, text []byte) error {
			stored.add(fmt.Sprint("incident ", binary.BigEndian.Uint64(id)), plain(tx, text))
			return nil
		}))
		return tx.Bucket([]byte("ledgers")).ForEach(func(table, text []byte) error {
			stored.add("ledger "+string(table), plain(tx, text))
			return nil
		})
	}))
	return stored
}

func addLoaded[T record](t *testing.T, l leaves, path string, value T) {
	text, err := json.Marshal(value)
	must(t, err)
	l.add(path, text)
}

// loadedFrom also writes everything back.
func loadedFrom(t *testing.T, path string) leaves {
	j := open(t, filepath.Dir(path))
	defer j.Close()
	state, err := j.Load()
	must(t, err)
	ledgers, err := j.Ledgers()
	must(t, err)
	loaded := leaves{}
	addLoaded(t, loaded, "brakes", state.Brakes)
	for _, incident := range state.Incidents {
		addLoaded(t, loaded, fmt.Sprint("incident ", incident.ID), incident)
	}
	for table, ledger := range ledgers {
		addLoaded(t, loaded, "ledger "+table, ledger)
		must(t, saveLedger(j, table, &ledger))
	}
	must(t, j.Save(Change{Put: state.Incidents, Brakes: &state.Brakes}))
	return loaded
}

// opensWhole checks that each stored value is read, before the migration and after it. It returns what was read besides.
func opensWhole(t *testing.T, path string, stored leaves) (added leaves) {
	first := loadedFrom(t, path)
	if diff := cmp.Diff(first, loadedFrom(t, path)); diff != "" {
		t.Error("it changed when it was written back: ", diff)
	}
	for part, value := range stored {
		if gap, ok := strings.CutSuffix(part, ".unproved"); ok && stored[gap+".provisional"] == "true" {
			value = "" // format 1 said the same twice
		}
		if first[part] != value {
			t.Errorf("%s is %s, and was read as %q", part, value, first[part])
		}
		delete(first, part)
	}
	return first
}

func TestTheJournalsOfEachReleaseOpenWhole(t *testing.T) {
	const snapshots = "../../../internal/release/testdata/"
	// These show that each journal was taken at the moment that its name says.
	marks := map[string][]string{
		"journal":               {"brakes.holds.0.reason", "incident 1.outcome", "ledger clicks.gaps.0.to"},
		"pause":                 {"incident 1.step.pause.token"},
		"pause-without-comment": {"incident 1.step.pause.token"},
		"restart":               {"incident 1.step.restart.server", "brakes.restarts.0.server"},
		"copy":                  {"ledger orders.gaps.0.copy.to", "ledger orders.gaps.0.pending.next"},
	}
	for scene, parts := range marks {
		files, err := filepath.Glob(snapshots + "*/" + scene + ".db.gz")
		if err != nil || len(files) == 0 {
			t.Fatalf("no release has the journal %s: %v", scene, err)
		}
		for _, file := range files {
			t.Run(strings.TrimPrefix(file, snapshots), func(t *testing.T) {
				unpacker, err := gzip.NewReader(bytes.NewReader(contents(t, file)))
				must(t, err)
				unpacked, err := io.ReadAll(unpacker)
				must(t, err)
				path := place(t, unpacked)
				stored := storedIn(t, path)
				for _, part := range parts {
					if stored[part] == "" {
						t.Errorf("it has no %s to test with", part)
					}
				}
				opensWhole(t, path, stored)
			})
		}
	}
}
