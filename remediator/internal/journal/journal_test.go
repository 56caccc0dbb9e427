package journal

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// byHand writes a journal with none of this package's code, as another release would have.
func byHand(t *testing.T, version string, brakes, incident, ledger []byte) string {
	dir := t.TempDir()
	db, err := bolt.Open(filepath.Join(dir, "journal.db"), 0o600, nil)
	must(t, err)
	defer db.Close()
	must(t, db.Update(func(tx *bolt.Tx) error {
		meta, _ := tx.CreateBucket([]byte("meta"))
		incidents, _ := tx.CreateBucket([]byte("incidents"))
		ledgers, _ := tx.CreateBucket([]byte("ledgers"))
		return errors.Join(meta.Put([]byte("format_version"), []byte(version)), meta.Put([]byte("brakes"), brakes),
			incidents.Put([]byte{0, 0, 0, 0, 0, 0, 0, 7}, incident), ledgers.Put([]byte("orders"), ledger))
	}))
	return dir
}

func TestWhatCannotBeReadIsLeftAlone(t *testing.T) {
	if _, err := Open(byHand(t, "3", []byte("{}"), []byte("{}"), []byte("{}"))); err == nil || !strings.Contains(err.Error(), `it has format "3"`) {
		t.Errorf("a later format: %v", err)
	}
	path, junk := filepath.Join(t.TempDir(), "journal.db"), strings.Repeat("junk", 10_000)
	must(t, os.WriteFile(path, []byte(junk), 0o600))
	_, err := Open(filepath.Dir(path))
	if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), path) || string(after) != junk {
		t.Errorf("a damaged file: %v", err)
	}
}

func TestATimelineIsBounded(t *testing.T) {
	var i Incident
	for range 1000 {
		i.Add(time.Time{}, NoteEvent, "")
	}
	if n := len(i.Timeline); n != maxEvents || i.Timeline[0].Seq != 1 || i.Timeline[n-1].Seq != 1000 {
		t.Errorf("%d events, from %d to %d", n, i.Timeline[0].Seq, i.Timeline[n-1].Seq)
	}
}

func saveLedger(j *Journal, table string, ledger *Ledger) error {
	return j.Save(Change{Ledgers: map[string]*Ledger{table: ledger}})
}
