// Package past gives a remediator a journal full of old incidents.
package past

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
)

// Markup would run if a page did not escape it.
const Markup = `<img src=x onerror="document.title='run'"><b>bold</b>`

// Exception is 300 characters from Pinot, most of them with no place to break a line.
var Exception = (Markup + " java.lang.IllegalStateException: Cannot create output dir: /" + strings.Repeat("var_pinot_server_index_", 12))[:300]

// The endings of the old incidents, in turn. They have only the fields of the first release.
var endings = []string{
	`"recovered": true, "outcome": "healed", "cause": "all_replicas_offline", "actions": [{"remedy": "validate", "partition": 0}]`,
	`"recovered": true, "outcome": "refused", "cause": "consumer_dead", "refusal": "order_sensitive_upsert", "detail": "Restart Server_pinot-1_8098 now."`,
	`"recovered": false, "outcome": "failed", "cause": "consumer_frozen", "detail": "The replica did not move."`,
	`"recovered": true, "outcome": "not_stalled"`,
}

// Incident 1 is a skip whose gap was lost, and 2 has the exception. 5 is an old refusal that advised a restart.
func oldIncident(id int, opened time.Time) string {
	stamp := func(after time.Duration) string { return opened.Add(after).Format(time.RFC3339) }
	table := fmt.Sprintf("events_%03d", id%200)
	ending := endings[id%len(endings)]
	switch id {
	case 1:
		table = "metrics"
		ending = `"recovered": true, "freshness": true, "outcome": "healed", "cause": "lagging", "actions": [{"remedy": "skip", "partition": 0}]`
	case 2:
		table = "warehouse." + strings.Repeat("a_very_long_name_", 5)
		ending += fmt.Sprintf(`, "partitions": [{"partition": 3, "cause": "consumer_frozen", "evidence": %q, "began": %[2]q, "seen": %[2]q}]`, Exception, stamp(0))
	}
	return fmt.Sprintf(`{"id": %d, "table": %q, "began": %q, "opened": %q, "closed": %q, "notifications": 1, %s,
		"timeline": [{"seq": 1, "time": %[4]q, "kind": "alert", "text": "PinotStalledCommit fired"}]}`,
		id, table, stamp(-time.Minute), stamp(0), stamp(3*time.Minute), ending)
}

func oldLedger(found time.Time) string {
	return fmt.Sprintf(`{"seen": {}, "last_id": 2, "gaps": [
		{"id": 1, "table": "metrics", "partition": 0, "topic": "metrics", "from": 1000, "to": 19422, "next": 19422, "records_copied": 4500,
			"state": "lost", "lost": [{"from": 1000, "to": 14922}], "found": %q},
		{"id": 2, "table": "metrics", "partition": 1, "topic": "metrics", "from": 500, "to": 2500, "next": 500, "state": "reported", "found": %q}]}`,
		found.Format(time.RFC3339), found.Add(time.Hour).Format(time.RFC3339))
}

// Write gives the remediator that will run in dir a past of closed incidents, one every 20 minutes, and a ledger for the table metrics.
func Write(dir string, incidents int) error {
	const apart = 20 * time.Minute
	opened := func(id int) time.Time { return time.Now().Add(-time.Duration(incidents+1-id) * apart) }
	if err := os.Mkdir(filepath.Join(dir, "data"), 0o700); err != nil {
		return err
	}
	db, err := bolt.Open(filepath.Join(dir, "data", "journal.db"), 0o600, nil)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.Update(func(tx *bolt.Tx) error {
		put := func(name string, key []byte, value string) error {
			bucket, err := tx.CreateBucketIfNotExists([]byte(name))
			if err != nil {
				return err
			}
			return bucket.Put(key, []byte(value))
		}
		err := errors.Join(put("meta", []byte("format_version"), "1"), put("ledgers", []byte("metrics"), oldLedger(opened(1).Add(time.Minute))))
		for id := 1; id <= incidents && err == nil; id++ {
			err = put("incidents", binary.BigEndian.AppendUint64(nil, uint64(id)), oldIncident(id, opened(id)))
		}
		return err
	})
}
