// Package journal stores the remediator's incidents, brakes and ledgers. A write returns only once it is on disk.
package journal

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// formatVersion changes only with a migration from every earlier one.
const formatVersion = "1"

var (
	metaBucket      = []byte("meta")
	incidentsBucket = []byte("incidents")
	ledgersBucket   = []byte("ledgers")
	versionKey      = []byte("format_version")
	brakesKey       = []byte("brakes")
)

// ErrLocked means that another process has the journal open.
var ErrLocked = errors.New("another pinot-remediator is using it")

// A Journal is an open journal. It holds a lock that keeps other processes out.
type Journal struct{ db *bolt.DB }

// State is the incidents and the brakes.
type State struct {
	Incidents []Incident // oldest first
	Brakes    Brakes
}

// A Change is what one transaction writes.
type Change struct {
	Put    []Incident
	Delete []uint64
	Brakes *Brakes
}

// Open opens the journal in a folder, making both if need be.
func Open(dir string) (*Journal, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, fmt.Errorf("make the folder for --storage.path: %w", err)
	}
	path := filepath.Join(dir, "journal.db")
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: time.Second})
	if errors.Is(err, bolterrors.ErrTimeout) {
		err = ErrLocked
	}
	if err == nil {
		if err = db.Update(initialise); err != nil {
			_ = db.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open the journal %s: %w", path, err)
	}
	return &Journal{db}, nil
}

func initialise(tx *bolt.Tx) error {
	if meta := tx.Bucket(metaBucket); meta != nil {
		if version := string(meta.Get(versionKey)); version != formatVersion {
			return fmt.Errorf("it has format %q, and this release reads only %s: use the release that wrote it, or a later one", version, formatVersion)
		}
		return nil
	}
	meta, err := tx.CreateBucket(metaBucket)
	if err != nil {
		return err
	}
	for _, name := range [][]byte{incidentsBucket, ledgersBucket} {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return meta.Put(versionKey, []byte(formatVersion))
}

// Close releases the journal.
func (j *Journal) Close() error { return j.db.Close() }

// Load reads the incidents and the brakes.
func (j *Journal) Load() (State, error) {
	var state State
	err := j.db.View(func(tx *bolt.Tx) error {
		if text := tx.Bucket(metaBucket).Get(brakesKey); text != nil {
			if err := json.Unmarshal(text, &state.Brakes); err != nil {
				return err
			}
		}
		return tx.Bucket(incidentsBucket).ForEach(func(_, text []byte) error {
			state.Incidents = append(state.Incidents, Incident{})
			return json.Unmarshal(text, &state.Incidents[len(state.Incidents)-1])
		})
	})
	if err != nil {
		return State{}, fmt.Errorf("read the journal %s: %w", j.db.Path(), err)
	}
	return state, nil
}

// Save writes a change, wholly or not at all.
func (j *Journal) Save(change Change) error {
	err := j.db.Update(func(tx *bolt.Tx) (err error) {
		incidents := tx.Bucket(incidentsBucket)
		for _, incident := range change.Put {
			err = errors.Join(err, put(incidents, idKey(incident.ID), incident))
		}
		for _, id := range change.Delete {
			err = errors.Join(err, incidents.Delete(idKey(id)))
		}
		if change.Brakes != nil {
			err = errors.Join(err, put(tx.Bucket(metaBucket), brakesKey, *change.Brakes))
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	return nil
}

// Ledgers reads every table's ledger.
func (j *Journal) Ledgers() (map[string]Ledger, error) {
	ledgers := map[string]Ledger{}
	err := j.db.View(func(tx *bolt.Tx) error {
		return tx.Bucket(ledgersBucket).ForEach(func(table, text []byte) error {
			var ledger Ledger
			err := json.Unmarshal(text, &ledger)
			ledgers[string(table)] = ledger
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("read the journal %s: %w", j.db.Path(), err)
	}
	return ledgers, nil
}

// SaveLedger writes a table's ledger, or with nil deletes it.
func (j *Journal) SaveLedger(table string, ledger *Ledger) error {
	err := j.db.Update(func(tx *bolt.Tx) error {
		if ledger == nil {
			return tx.Bucket(ledgersBucket).Delete([]byte(table))
		}
		return put(tx.Bucket(ledgersBucket), []byte(table), *ledger)
	})
	if err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	return nil
}

func idKey(id uint64) []byte { return binary.BigEndian.AppendUint64(nil, id) }

func put[T Incident | Brakes | Ledger](bucket *bolt.Bucket, key []byte, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return bucket.Put(key, text)
}
