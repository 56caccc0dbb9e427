package journal

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/policy"
)

var (
	seeds    = flag.Int("seeds", 100, "how many times each kind of damage is done")
	pageSize = os.Getpagesize()
	noon     = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
)

// A sample is a journal's file, and what it holds.
type sample struct {
	file    []byte
	state   State
	ledgers map[string]Ledger
}

func incidentOfSize(id uint64, size int) Incident {
	return Incident{ID: id, Table: fmt.Sprintf("table-%d.", id), Opened: noon, Outcome: Failed, Proof: strings.Repeat("x", size)}
}

// newSample has branches, overflowing and free pages, and inline buckets. Its last write is a hold.
func newSample(t *testing.T) sample {
	j := open(t, t.TempDir())
	for id := range uint64(24) {
		must(t, j.Save(Change{Put: []Incident{incidentOfSize(id+1, int(id*id*10))}}))
	}
	must(t, saveLedger(j, "orders", &Ledger{LastID: 1, Gaps: []Gap{{ID: 1, Table: "orders", State: GapOpen, Range: offsets.Range{From: 100, To: 200}}}}))
	must(t, j.Save(Change{Brakes: &Brakes{Holds: []policy.Hold{{Since: noon, Reason: "upgrade"}}}}))
	var s sample
	var err error
	s.state, err = j.Load()
	must(t, err)
	s.ledgers, err = j.Ledgers()
	must(t, err)
	must(t, j.file.view(func(tx *bolt.Tx) error {
		s.file = contents(t, j.file.path)[:tx.Size()] // the rest is room to grow
		return nil
	}))
	return s
}

func open(t *testing.T, dir string) *Journal {
	t.Helper()
	j, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { _ = j.Close() })
	return j
}

func contents(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return text
}

func place(t *testing.T, file []byte) (path string) {
	path = filepath.Join(t.TempDir(), "journal.db")
	must(t, os.WriteFile(path, file, 0o600))
	return path
}

func says(t *testing.T, err error, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("want %q in the error, have: %v", want, err)
		}
	}
}

// survives opens a damaged file. It must be refused and left alone, or else give nothing but the truth, and take writes.
func (s sample) survives(t *testing.T, file []byte) (refused bool) {
	path := place(t, file)
	j, err := Open(filepath.Dir(path))
	if err != nil {
		if !strings.Contains(err.Error(), "it has format") {
			says(t, err, path, "is damaged", "Restore a copy", "move it aside", "no hold")
		}
		if !bytes.Equal(contents(t, path), file) {
			t.Fatal("the file was refused, and changed")
		}
		return true
	}
	defer j.Close()
	state, err := j.Load()
	must(t, err)
	ledgers, err := j.Ledgers()
	must(t, err)
	if !reflect.DeepEqual(ledgers, s.ledgers) || len(state.Brakes.Holds) == 0 {
		t.Fatalf("ledgers %v, hold %v", ledgers, state.Brakes.Holds)
	}
	for _, incident := range state.Incidents {
		if !reflect.DeepEqual(incident, s.state.Incidents[incident.ID-1]) {
			t.Fatalf("incident %d has changed", incident.ID)
		}
	}
	if len(state.Incidents)+len(j.unreadable) != len(s.state.Incidents) {
		t.Fatalf("%d incidents were read, and %d reported", len(state.Incidents), len(j.unreadable))
	}
	if whole := reflect.DeepEqual(state, s.state); whole != (len(j.Warnings()) == 0) {
		t.Fatalf("whole: %v, warnings: %q", whole, j.Warnings())
	}
	must(t, j.Save(Change{Put: []Incident{incidentOfSize(state.LastID+1, 9000)}, Delete: []uint64{1, 2, 3, 12}}))
	must(t, checkPages(j.file.handle, j.file.written.size))
	return false
}

func TestAJournalThatIsCutShortIsRefused(t *testing.T) {
	s := newSample(t)
	sizes := []int{1, 79, 80, len(s.file) - 1}
	for size := 0; size < len(s.file); size += pageSize / 2 {
		sizes = append(sizes, size)
	}
	for _, size := range sizes {
		if !s.survives(t, s.file[:size]) {
			t.Errorf("it opened with %d of %d bytes", size, len(s.file))
		}
	}
}

func TestSeededDamage(t *testing.T) {
	s := newSample(t)
	pageOf := func(r *rand.Rand, file []byte) []byte {
		return file[r.IntN(len(file)/pageSize)*pageSize:][:pageSize]
	}
	scramble := func(r *rand.Rand, part []byte) {
		for i := range part {
			part[i] = byte(r.Uint32())
		}
	}
	for name, harm := range map[string]func(*rand.Rand, []byte){
		"a zeroed page":           func(r *rand.Rand, file []byte) { clear(pageOf(r, file)) },
		"a random page":           func(r *rand.Rand, file []byte) { scramble(r, pageOf(r, file)) },
		"a page in a wrong place": func(r *rand.Rand, file []byte) { copy(pageOf(r, file), pageOf(r, file)) },
		"random bytes":            func(r *rand.Rand, file []byte) { scramble(r, pageOf(r, file)[r.IntN(600):][:1+r.IntN(64)]) },
		"a bit of a page's head":  func(r *rand.Rand, file []byte) { pageOf(r, file)[r.IntN(80)] ^= 1 << r.IntN(8) },
		"a bit of a page's data":  func(r *rand.Rand, file []byte) { pageOf(r, file)[r.IntN(600)] ^= 1 << r.IntN(8) },
	} {
		for seed := range uint64(*seeds) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				file := slices.Clone(s.file)
				harm(rand.New(rand.NewPCG(seed, 0)), file)
				s.survives(t, file)
			})
		}
	}
}

func TestEveryByteOfTheBrakesAndTheLedgerCounts(t *testing.T) {
	s := newSample(t)
	meta, err := readMetas(bytes.NewReader(s.file), int64(len(s.file)))
	must(t, err)
	root := int(meta[max(meta[0].Transaction, meta[1].Transaction)%2].Root) * pageSize // both buckets are inline
	for at := range bytes.TrimRight(s.file[root:root+pageSize], "\x00") {
		t.Run(fmt.Sprint(at), func(t *testing.T) {
			file := slices.Clone(s.file)
			file[root+at] ^= 1
			s.survives(t, file)
		})
	}
}

func TestAHealthyJournalIsNeverRefused(t *testing.T) {
	j := open(t, t.TempDir())
	j.file.db.NoSync = true
	r := rand.New(rand.NewPCG(1, 0))
	for round := range 200 {
		var change Change
		from := r.Uint64N(700)
		for id := range r.Uint64N(300) {
			if round%2 == 0 {
				change.Put = append(change.Put, incidentOfSize(from+id, r.IntN(1+round*20)))
			} else {
				change.Delete = append(change.Delete, from+id)
			}
		}
		if round%50 == 49 {
			for id := range uint64(1000) {
				change.Delete = append(change.Delete, id)
			}
		}
		must(t, j.Save(change))
		must(t, checkPages(j.file.handle, j.file.written.size))
	}
}

func TestADamagedIncidentIsKeptAndLeftOut(t *testing.T) {
	s := newSample(t)
	path := place(t, bytes.ReplaceAll(s.file, []byte("table-24."), []byte("tablE-24.")))
	for range 2 {
		j := open(t, filepath.Dir(path))
		state, err := j.Load()
		must(t, err)
		if !reflect.DeepEqual(state.Incidents, s.state.Incidents[:23]) || state.LastID != 24 {
			t.Fatalf("%d incidents, last id %d", len(state.Incidents), state.LastID)
		}
		says(t, errors.New(strings.Join(j.Warnings(), "")), path, "history: 24.")
		says(t, j.Save(Change{Put: []Incident{{ID: 24}}}), "damaged incident")
		must(t, j.Save(Change{Put: state.Incidents, Delete: []uint64{24}}))
		must(t, j.file.view(func(tx *bolt.Tx) error {
			if !bytes.Contains(tx.Bucket(incidentsBucket).Get(idKey(24)), []byte("tablE-24.")) {
				t.Error("the damaged record is gone")
			}
			return nil
		}))
		must(t, j.Close())
	}
}

func TestDamageToRecordsWithoutAChecksum(t *testing.T) {
	for _, brakes := range []string{`{"hkld":{"since":"2026-03-01T09:00:00Z"}}`, `{"hold":{"since`, `{}hold":{}}`, ""} {
		j := open(t, byHand(t, "1", []byte(brakes), []byte(`{"id":9}`), []byte("{}")))
		state, err := j.Load()
		must(t, err)
		if len(state.Brakes.Holds) == 0 || len(state.Incidents) != 0 || state.LastID != 7 {
			t.Errorf("%s: %+v", brakes, state)
		}
		says(t, errors.New(strings.Join(j.Warnings(), "")), "history: 7.", "repairs are on hold", "pinot-remediator release")
		must(t, j.Save(Change{Brakes: &Brakes{}}))
		if state, err = j.Load(); err != nil || len(state.Brakes.Holds) != 0 {
			t.Errorf("after a release: %v, %v", state.Brakes.Holds, err)
		}
	}
	_, err := Open(byHand(t, "1", []byte("{}"), []byte(`{"id":7}`), []byte(`{"gapz":[]}`)))
	says(t, err, `the ledger of table "orders"`, "move it aside")
}

func TestAJournalThatChangesWhileOpenTakesNoWrite(t *testing.T) {
	s := newSample(t)
	for want, harm := range map[string]func(path string) error{
		"deleted or moved":     os.Remove,
		"moved while in use":   func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
		"replaced by another":  func(path string) error { return os.Rename(place(t, s.file), path) },
		"something else wrote": func(path string) error { return os.WriteFile(path, s.file, 0o600) },
		"it is empty":          func(path string) error { return os.Truncate(path, 0) },
		"while it was in use":  func(path string) error { return os.Truncate(path, int64(2*pageSize)) },
	} {
		path := place(t, s.file)
		j := open(t, filepath.Dir(path))
		must(t, j.Check())
		must(t, harm(path))
		before, _ := os.ReadFile(path) // nil if it is gone
		says(t, j.Check(), path, want)
		says(t, j.Save(Change{Brakes: &Brakes{}}), path, want, "the remediator")
		says(t, saveLedger(j, "orders", nil), path, want)
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("%s: the file was changed", want)
		}
	}
}

func TestPagesThatAreZeroedWhileOpenCauseNoPanic(t *testing.T) {
	s := newSample(t)
	path := place(t, s.file)
	j := open(t, filepath.Dir(path))
	_, err := j.file.handle.WriteAt(make([]byte, int(j.file.written.size)-2*pageSize), int64(2*pageSize))
	must(t, err)
	for range 2 {
		says(t, j.Save(Change{Brakes: &Brakes{}}), path, "is damaged")
	}
	must(t, j.Close())
	_, err = Open(filepath.Dir(path))
	says(t, err, "is damaged")
}

func TestAPlaceThatCannotBeWritten(t *testing.T) {
	path := place(t, nil)
	_, err := Open(path)
	says(t, err, filepath.Join(path, "journal.db"), "not a directory", "Check --storage.path")
	says(t, explain("open", path, &fs.PathError{Op: "open", Path: path, Err: syscall.EROFS}), "read-only file system", "writable for this user")
}

func TestAReadOnlyFolderOrFile(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root may write anywhere")
	}
	folder := t.TempDir()
	file := place(t, newSample(t).file)
	must(t, errors.Join(os.Chmod(folder, 0o500), os.Chmod(file, 0o400)))
	for _, dir := range []string{folder, filepath.Dir(file)} {
		_, err := Open(dir)
		says(t, err, filepath.Join(dir, "journal.db"), "writable for this user")
	}
}

func TestOnlyOneOfTwoFirstStartsGetsTheJournal(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	results := make(chan error)
	for range 2 {
		go func() {
			j, err := Open(dir)
			if err == nil {
				t.Cleanup(func() { _ = j.Close() })
			}
			results <- err
		}()
	}
	first, second := <-results, <-results
	files, err := os.ReadDir(dir)
	must(t, err)
	if (first == nil) == (second == nil) || !errors.Is(errors.Join(first, second), ErrLocked) || len(files) != 1 {
		t.Errorf("%v; %v; files %v", first, second, files)
	}
}
