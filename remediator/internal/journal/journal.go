// Package journal stores the remediator's incidents, brakes and ledgers. A write returns only once it is on disk.
package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/pinot-guard/pinot-guard/internal/policy"
)

// formatVersion changes only with a migration from every earlier one.
const formatVersion = "2"

// A format decodes the records of a journal.
type format struct {
	incident func(key, stored []byte) (Incident, error)
	brakes   func(key, stored []byte) (Brakes, error)
	ledger   func(key, stored []byte) (Ledger, error)
}

var formats = map[string]format{
	"1":           format1,
	formatVersion: {incident: decode[Incident], brakes: decode[Brakes], ledger: decode[Ledger]},
}

func versionOf(tx *bolt.Tx) string { return string(tx.Bucket(metaBucket).Get(versionKey)) }

var (
	metaBucket      = []byte("meta")
	incidentsBucket = []byte("incidents")
	ledgersBucket   = []byte("ledgers")
	versionKey      = []byte("format_version")
	brakesKey       = []byte("brakes")
)

// A Journal is an open journal. It holds a lock that keeps other processes out.
type Journal struct {
	file *file

	// What Load could not read. The file's lock guards these.
	unreadable []uint64
	brakesLost bool
}

// State is the incidents and the brakes.
type State struct {
	Incidents []Incident // oldest first
	Brakes    Brakes
	// LastID is the highest id in the journal. It may be that of a damaged incident, which Incidents leaves out.
	LastID uint64
}

// A Change is what one transaction writes.
type Change struct {
	Put    []Incident
	Delete []uint64
	Brakes *Brakes
	// Ledgers is by table. A nil one is deleted.
	Ledgers map[string]*Ledger
}

// Path returns where the journal of a folder is.
func Path(dir string) string {
	path := filepath.Join(dir, "journal.db")
	if absolute, err := filepath.Abs(path); err == nil { // the reader of a message does not know our working folder
		return absolute
	}
	return path
}

// Open opens the journal in a folder, making both if need be. A file that it refuses, or that has an older format, is left as it is.
func Open(dir string) (*Journal, error) {
	path := Path(dir)
	if IsMissing(path) {
		if err := create(path, initialise); err != nil {
			return nil, explain("make", path, err)
		}
	}
	f, err := openFile(path)
	if err != nil {
		return nil, explain("open", path, err)
	}
	var older bool
	err = f.view(func(tx *bolt.Tx) error {
		older = isOlder(tx)
		return checkContents(tx)
	})
	if err == nil && !older {
		err = f.update(initialise) // it also shows that the disk takes a write
	}
	if err != nil {
		_ = f.close()
		return nil, explain("open", path, err)
	}
	return &Journal{file: f}, nil
}

func hasBuckets(tx *bolt.Tx) bool {
	first, _ := tx.Cursor().First()
	return first != nil
}

func initialise(tx *bolt.Tx) error {
	if hasBuckets(tx) {
		return nil
	}
	for _, name := range [][]byte{metaBucket, incidentsBucket, ledgersBucket} {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return tx.Bucket(metaBucket).Put(versionKey, []byte(formatVersion))
}

// checkContents makes every refusal that Load or Ledgers would, before anything is written to the file.
func checkContents(tx *bolt.Tx) error {
	if neverWritten := tx.ID() <= 1; neverWritten && !hasBuckets(tx) {
		return nil
	}
	if tx.Bucket(metaBucket) == nil {
		return damaged("it names no format")
	}
	version := versionOf(tx)
	if _, err := strconv.Atoi(version); err != nil {
		return damaged("it names no format")
	}
	if _, known := formats[version]; !known {
		return fmt.Errorf("it has format %q, and this release reads only up to %s: use the release that wrote it, or a later one", version, formatVersion)
	}
	for _, name := range [][]byte{incidentsBucket, ledgersBucket} {
		if tx.Bucket(name) == nil {
			return damaged("its %s are missing", name)
		}
	}
	err := tx.Bucket(incidentsBucket).ForEach(func(key, _ []byte) error {
		if len(key) != len(idKey(0)) {
			return damaged("an incident has no id")
		}
		return nil
	})
	if err != nil {
		return err
	}
	_, err = readLedgers(tx)
	return err
}

// Close releases the journal.
func (j *Journal) Close() error { return j.file.close() }

// Check fails if the file has been deleted, replaced or cut since the last write. It writes nothing.
func (j *Journal) Check() error { return explain("use", j.file.path, j.file.check()) }

// Load reads the incidents and the brakes. It leaves damaged incidents out, and takes damaged brakes for a hold.
func (j *Journal) Load() (State, error) {
	var state State
	err := j.file.view(func(tx *bolt.Tx) error {
		brakes, intact := readBrakes(tx)
		if !intact {
			hold := policy.Hold{Since: time.Now(), Reason: "the journal's record of the hold and the budgets is damaged"}
			brakes = Brakes{Holds: []policy.Hold{hold}}
		}
		state.Brakes = brakes
		j.brakesLost = !intact
		state.Incidents, j.unreadable = readIncidents(tx)
		if last, _ := tx.Bucket(incidentsBucket).Cursor().Last(); last != nil {
			state.LastID = binary.BigEndian.Uint64(last)
		}
		return nil
	})
	if err != nil {
		return State{}, explain("read", j.file.path, err)
	}
	return state, nil
}

func readIncidents(tx *bolt.Tx) (incidents []Incident, unreadable []uint64) {
	format := formats[versionOf(tx)]
	cursor := tx.Bucket(incidentsBucket).Cursor()
	for key, stored := cursor.First(); key != nil; key, stored = cursor.Next() {
		id := binary.BigEndian.Uint64(key)
		if incident, err := format.incident(key, stored); err == nil && incident.ID == id {
			incidents = append(incidents, incident)
		} else {
			unreadable = append(unreadable, id)
		}
	}
	return incidents, unreadable
}

// A journal has no brakes until they are first written. But then it has nothing beside its format, such as brakes under a damaged key.
func readBrakes(tx *bolt.Tx) (brakes Brakes, intact bool) {
	meta := tx.Bucket(metaBucket)
	stored := meta.Get(brakesKey)
	if stored == nil {
		return Brakes{}, meta.Stats().KeyN == 1
	}
	brakes, err := formats[versionOf(tx)].brakes(brakesKey, stored)
	return brakes, err == nil
}

// Warnings says, for a person, what Load could not read.
func (j *Journal) Warnings() []string {
	j.file.mu.Lock()
	defer j.file.mu.Unlock()
	var warnings []string
	if len(j.unreadable) > 0 {
		warnings = append(warnings, describeUnreadable(j.file.path, j.unreadable))
	}
	if j.brakesLost {
		warnings = append(warnings, describeLostBrakes(j.file.path))
	}
	return warnings
}

// Save writes a change, wholly or not at all. It never overwrites or deletes a damaged incident.
func (j *Journal) Save(change Change) error {
	return j.update(func(tx *bolt.Tx) (err error) {
		incidents := tx.Bucket(incidentsBucket)
		for _, incident := range change.Put {
			if slices.Contains(j.unreadable, incident.ID) {
				return fmt.Errorf("id %d is that of a damaged incident", incident.ID)
			}
			err = errors.Join(err, put(incidents, idKey(incident.ID), incident))
		}
		for _, id := range change.Delete {
			if !slices.Contains(j.unreadable, id) {
				err = errors.Join(err, incidents.Delete(idKey(id)))
			}
		}
		for table, ledger := range change.Ledgers {
			if ledger == nil {
				err = errors.Join(err, tx.Bucket(ledgersBucket).Delete([]byte(table)))
			} else {
				err = errors.Join(err, put(tx.Bucket(ledgersBucket), []byte(table), *ledger))
			}
		}
		if change.Brakes != nil {
			err = errors.Join(err, put(tx.Bucket(metaBucket), brakesKey, *change.Brakes))
		}
		return err
	})
}

func (j *Journal) update(write func(*bolt.Tx) error) error {
	err := j.file.update(func(tx *bolt.Tx) error {
		if err := j.migrate(tx); err != nil {
			return err
		}
		return write(tx)
	})
	return explain("write", j.file.path, err)
}

// Ledgers reads every table's ledger.
func (j *Journal) Ledgers() (ledgers map[string]Ledger, err error) {
	err = j.file.view(func(tx *bolt.Tx) error {
		ledgers, err = readLedgers(tx)
		return err
	})
	if err != nil {
		return nil, explain("read", j.file.path, err)
	}
	return ledgers, nil
}

// One damaged ledger fails all: to go on without it would forget records that a table is owed.
func readLedgers(tx *bolt.Tx) (map[string]Ledger, error) {
	ledgers := map[string]Ledger{}
	err := tx.Bucket(ledgersBucket).ForEach(func(table, stored []byte) error {
		ledger, err := formats[versionOf(tx)].ledger(table, stored)
		if err != nil {
			return damaged("the ledger of table %.200q cannot be read: %v", table, err)
		}
		ledgers[string(table)] = ledger
		return nil
	})
	return ledgers, err
}
