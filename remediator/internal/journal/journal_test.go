package journal

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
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

// testdata/format1.json has every field of format 1. Never change it: every later release must open it whole.
func TestFormat1OpensWhole(t *testing.T) {
	text, err := os.ReadFile("testdata/format1.json")
	must(t, err)
	var stored struct{ Brakes, Incident, Ledger json.RawMessage }
	must(t, json.Unmarshal(text, &stored))
	dir := byHand(t, "1", stored.Brakes, stored.Incident, stored.Ledger)
	added := strings.NewReplacer(`"pending": {`, `"checked": {"topic": "orders-backfill", "offset": 5010},
		"unmarked": [{"from": 10, "to": 5010}, {"from": 5011, "to": 6011}], "pending": {"from": 5200,`)
	text = []byte(added.Replace(string(text))) // by MigrateLedger
	for range 2 {                              // as stored, and as written back
		j, err := Open(dir)
		must(t, err)
		state, err := j.Load()
		must(t, err)
		ledgers, err := j.Ledgers()
		must(t, err)
		must(t, j.SaveLedger("orders", new(ledgers["orders"])))
		again, err := json.Marshal(map[string]any{"brakes": state.Brakes, "incident": state.Incidents[0], "ledger": ledgers["orders"]})
		var want, got any
		must(t, errors.Join(err, json.Unmarshal(text, &want), json.Unmarshal(again, &got)))
		if diff := cmp.Diff(want, got); diff != "" || len(state.Incidents) != 1 {
			t.Error(len(state.Incidents), diff)
		}
		must(t, errors.Join(j.Save(Change{Put: append(state.Incidents, Incident{ID: 8}), Brakes: &state.Brakes}), j.Save(Change{Delete: []uint64{8}}), j.Close()))
	}
}

func TestWhatCannotBeReadIsLeftAlone(t *testing.T) {
	if _, err := Open(byHand(t, "2", []byte("{}"), []byte("{}"), []byte("{}"))); err == nil || !strings.Contains(err.Error(), `it has format "2"`) {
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
