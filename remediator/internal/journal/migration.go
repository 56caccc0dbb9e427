package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

// This file knows format 1. Its records are brought up to date as they are read, so no other code meets their old forms.
// They are stored so only with the first write. Until then the file is as it was, and a full disk cannot hide a pause of ours.

// copySuffix ends the name of the copy that is kept of a journal of format 1.
const copySuffix = ".format1"

var format1 = format{incident: incidentOfFormat1, brakes: brakesOfFormat1, ledger: ledgerOfFormat1}

// Migrate stores a journal of an older format in the present one. It returns the path of the old file's copy, or "" if there was nothing to do.
func (j *Journal) Migrate() (copyPath string, err error) {
	if older, err := j.isOlder(); !older {
		return "", err
	}
	if err := j.update(func(*bolt.Tx) error { return nil }); err != nil {
		return "", err
	}
	return j.file.path + copySuffix, nil
}

func (j *Journal) isOlder() (older bool, err error) {
	err = j.file.view(func(tx *bolt.Tx) error {
		older = versionOf(tx) != formatVersion
		return nil
	})
	return older, explain("write", j.file.path, err)
}

// migrate is a part of one transaction, so a crash leaves the journal whole in one format or the other.
// A damaged record stays as it is, and is damaged in the new format too.
func (j *Journal) migrate(tx *bolt.Tx) error {
	if versionOf(tx) == formatVersion {
		return nil
	}
	ledgers, err := readLedgers(tx)
	if err != nil {
		return err
	}
	if err := j.file.copyTo(j.file.path + copySuffix); err != nil {
		return fmt.Errorf("keep a copy of it in its old format: %w", err)
	}
	for table, ledger := range ledgers {
		err = errors.Join(err, put(tx.Bucket(ledgersBucket), []byte(table), ledger))
	}
	incidents, _ := readIncidents(tx)
	for _, incident := range incidents {
		err = errors.Join(err, put(tx.Bucket(incidentsBucket), idKey(incident.ID), incident))
	}
	meta := tx.Bucket(metaBucket)
	if brakes, intact := readBrakes(tx); intact {
		err = errors.Join(err, put(meta, brakesKey, brakes))
	}
	return errors.Join(err, meta.Put(versionKey, []byte(formatVersion)))
}

// decodeFormat1 reads JSON whose first field is a checksum of the text after it. The first release wrote none.
// Every field of that release is known, so an unknown one is damage.
func decodeFormat1(key, text []byte, value any) error {
	const start = `{"crc32":"`
	const length = len(start + `01234567"`)
	if len(text) > length && bytes.HasPrefix(text, []byte(start)) {
		if string(text[:length]) != fmt.Sprintf(`%s%x"`, start, checksum(key, text[length:])) {
			return errChecksum
		}
		return json.Unmarshal(text, value)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(value); err != nil {
		return err
	}
	if decoder.InputOffset() != int64(len(text)) {
		return errors.New("it goes on after its end")
	}
	return nil
}

func ledgerOfFormat1(key, text []byte) (Ledger, error) {
	var ledger Ledger
	err := decodeFormat1(key, text, &ledger)
	return MigrateLedger(ledger), err
}

func brakesOfFormat1(key, text []byte) (Brakes, error) {
	var old struct {
		Brakes
		Hold      *policy.Hold  `json:"hold"` // the first hold of all tables
		MoreHolds []policy.Hold `json:"more_holds"`
	}
	err := decodeFormat1(key, text, &old)
	brakes := old.Brakes
	brakes.Holds = old.MoreHolds
	if old.Hold != nil {
		brakes.Holds = slices.Insert(brakes.Holds, 0, *old.Hold)
	}
	if brakes.Storm.Last.IsZero() { // it was not kept, and with the latest that it can have been, no new setting ends the storm sooner
		brakes.Storm.Last = brakes.Storm.Until
	}
	return brakes, err
}

func incidentOfFormat1(key, text []byte) (Incident, error) {
	var i Incident
	err := decodeFormat1(key, text, &i)
	neverLookedAt := i.Outcome == NotStalled && i.Decided.IsZero()
	if len(i.Attempts) == 0 && !i.Busy() && i.Task == "" && !neverLookedAt {
		i.Attempts = []Attempt{lastAttemptOf(i)}
	}
	i.Detail = withReplyQuoted(i.Detail)
	for index := range i.Attempts {
		i.Attempts[index].Detail = withReplyQuoted(i.Attempts[index].Detail)
	}
	return i, err
}

// lastAttemptOf is for an incident of the first release, which kept only the last attempt's outcome.
func lastAttemptOf(i Incident) Attempt {
	return Attempt{
		Started:   i.Opened,
		Ended:     i.Decided,
		Count:     1,
		Outcome:   i.Outcome,
		Objection: i.Objection,
		Requested: i.Notifications == 0,
		Rehearsed: i.Rehearsed,
		Actions:   i.Actions,
		Proof:     i.Proof,
	}
}

// beforeReply matches the words after which Pinot's text was put, with no marks. A 401 or a 403 had none.
var beforeReply = regexp.MustCompile(`(answered (400|40[4-9]|4[1-9]\d|5\d\d)|failed with code -?\d+): `)

// withReplyQuoted keeps Pinot's text out of the notices. Nothing shows where it ends, so the quotation takes the rest.
func withReplyQuoted(detail string) string {
	found := beforeReply.FindStringIndex(detail)
	if found == nil || strings.Contains(detail, ": "+untrusted.OpeningMark) {
		return detail
	}
	return detail[:found[1]] + untrusted.Quote(detail[found[1]:])
}
