package journal

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"testing"

	bolt "go.etcd.io/bbolt"
)

// leaves are the plain values of JSON documents, by their paths.
type leaves map[string]string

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
		l[path] = string(text)
	}
}

// storedIn reads a journal with none of this package's code.
func storedIn(t *testing.T, path string) leaves {
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true})
	must(t, err)
	defer db.Close()
	stored := leaves{}
	must(t, db.View(func(tx *bolt.Tx) error {
		stored.add("brakes", tx.Bucket([]byte("meta")).Get([]byte("brakes")))
		must(t, tx.Bucket([]byte("incidents")).ForEach(func(id, text []byte) error {
			stored.add(fmt.Sprint("incident ", binary.BigEndian.Uint64(id)), text)
			return nil
		}))
		return tx.Bucket([]byte("ledgers")).ForEach(func(table, text []byte) error {
			stored.add("ledger "+string(table), text)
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
		must(t, j.SaveLedger(table, &ledger))
	}
	must(t, j.Save(Change{Put: state.Incidents, Brakes: &state.Brakes}))
	return loaded
}

func TestTheJournalOfEachReleaseOpensWhole(t *testing.T) {
	files, err := filepath.Glob("../../../internal/release/testdata/*/journal.db.gz")
	if err != nil || len(files) == 0 {
		t.Fatal("no released journal: ", err)
	}
	for _, file := range files {
		unpacker, err := gzip.NewReader(bytes.NewReader(contents(t, file)))
		must(t, err)
		unpacked, err := io.ReadAll(unpacker)
		must(t, err)
		path := place(t, unpacked)
		stored := storedIn(t, path)
		for _, part := range []string{"brakes.hold.reason", "incident 1.outcome", "ledger clicks.gaps.0.to"} {
			if stored[part] == "" {
				t.Errorf("%s has no %s to test with", file, part)
			}
		}
		for _, when := range []string{"as released", "as written back"} {
			loaded := loadedFrom(t, path)
			for part, value := range stored {
				if loaded[part] != value {
					t.Errorf("%s, %s: %s is %s, and was read as %q", file, when, part, value, loaded[part])
				}
			}
		}
	}
}
