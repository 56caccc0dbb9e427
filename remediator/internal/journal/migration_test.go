package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	bolt "go.etcd.io/bbolt"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/untrusted"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

func TestAReplyThatAnEarlierReleaseStoredIsAQuotation(t *testing.T) {
	const incident = `{"id": 7, "table": "orders", "outcome": "refused", "refusal": "evidence_incomplete", "detail": "the query failed with code 200: jo@example.com",
		"attempts": [{"outcome": "failed", "detail": "the controller answered 500: jo@example.com"}]}`
	j, err := Open(byHand(t, "1", []byte("{}"), []byte(incident), []byte("{}")))
	must(t, err)
	defer j.Close()
	state, err := j.Load()
	must(t, err)
	want := "The last repair failed. the controller answered 500: [withheld] Since then: Refused (evidence_incomplete). the query failed with code 200: [withheld]"
	if have := untrusted.Public(state.Incidents[0].Account()); have != want {
		t.Error(have)
	}
	for _, detail := range []string{"the controller answered 500: ⟦x⟧. Try again.", "the controller answered 403: check the credentials"} {
		if have := withReplyQuoted(detail); have != detail {
			t.Errorf("%q became %q", detail, have)
		}
	}
}

// fromFixture makes a journal of format 1. Never change a fixture: every later release must open it whole.
func fromFixture(t *testing.T, name string) (path string) {
	var stored struct{ Brakes, Incident, Ledger json.RawMessage }
	must(t, json.Unmarshal(contents(t, filepath.Join("testdata", name)), &stored))
	return Path(byHand(t, "1", stored.Brakes, stored.Incident, stored.Ledger))
}

const (
	firstFixture = "format1.json"      // every field that format 1 began with
	lastFixture  = "format1_last.json" // every field that it ended with, and checksums
)

func TestFormat1OpensWhole(t *testing.T) {
	for _, name := range []string{firstFixture, lastFixture} {
		t.Run(name, func(t *testing.T) {
			path := fromFixture(t, name)
			added := opensWhole(t, path, storedIn(t, path))
			want := map[string]leaves{
				firstFixture: {
					"brakes.storm.last":                    `"2026-03-01T09:10:00Z"`,
					"ledger orders.gaps.0.checked.offset":  "5010",
					"ledger orders.gaps.0.checked.topic":   `"orders-backfill"`,
					"ledger orders.gaps.0.pending.from":    "5200",
					"ledger orders.gaps.0.unmarked.0.from": "10",
					"ledger orders.gaps.0.unmarked.0.to":   "5010",
					"ledger orders.gaps.0.unmarked.1.from": "5011",
					"ledger orders.gaps.0.unmarked.1.to":   "6011",
				},
				lastFixture: {},
			}
			if diff := cmp.Diff(want[name], added); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func loadFormat1(t *testing.T, brakes, incident string) State {
	state, err := open(t, byHand(t, "1", []byte(brakes), []byte(incident), []byte("{}"))).Load()
	must(t, err)
	return state
}

func TestHoldsOfFormat1BecomeOneList(t *testing.T) {
	for brakes, want := range map[string]string{
		`{}`:                       "",
		`{"hold": {"owner": "a"}}`: "a",
		`{"more_holds": [{"owner": "b"}, {"owner": "c"}]}`:                         "bc",
		`{"hold": {"owner": "a"}, "more_holds": [{"owner": "b"}, {"owner": "c"}]}`: "abc",
	} {
		var owners string
		for _, hold := range loadFormat1(t, brakes, `{"id": 7}`).Brakes.Holds {
			owners += hold.Owner
		}
		if owners != want {
			t.Errorf("%s has the holds of %q", brakes, owners)
		}
	}
}

func TestNoSettingShortensAStormWhoseLastFailureWasNotKept(t *testing.T) {
	storm := loadFormat1(t, `{"storm": {"until": "2026-03-01T12:10:00Z", "probing": true}}`, `{"id": 7}`).Brakes.Storm
	if storm.Reconsider(noon, 100, time.Second) || !storm.IsOn(noon.Add(9*time.Minute)) {
		t.Errorf("%+v", storm)
	}
}

func TestTheFirstReleasesOutcomeBecomesAnAttempt(t *testing.T) {
	const start = `{"id": 7, "opened": "2026-03-01T12:00:00Z", "notifications": 1, `
	i := loadFormat1(t, "{}", start+`"decided": "2026-03-01T12:01:00Z", "outcome": "failed", "detail": "No.", "actions": [{"remedy": "reset"}]}`).Incidents[0]
	want := []Attempt{{
		Started: noon, Ended: noon.Add(time.Minute), Count: 1, Outcome: Failed, Objection: policy.Objection{Detail: "No."}, Actions: []policy.Action{{Remedy: config.Reset}},
	}}
	if diff := cmp.Diff(want, i.Attempts); diff != "" {
		t.Error(diff)
	}
	i.Outcome = Refused
	i.AddAttempt(Attempt{Outcome: Refused})
	if i.Result() != Failed {
		t.Errorf("a refusal hides the failure: %s", i.Result())
	}
	for _, none := range []string{`"outcome": "observing"}`, `"outcome": "repairing"}`, `"outcome": "not_stalled"}`, `"outcome": "done", "task": "freshness setup"}`} {
		if attempts := loadFormat1(t, "{}", start+none).Incidents[0].Attempts; attempts != nil {
			t.Errorf("%s has %+v", none, attempts)
		}
	}
}

func filesBeside(t *testing.T, path string) string {
	entries, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

func TestOnlyAWriteMigratesAndItKeepsACopy(t *testing.T) {
	for name, write := range map[string]func(*Journal) error{
		"an incident": func(j *Journal) error { return j.Save(Change{Put: []Incident{{ID: 8}}}) },
		"a deletion":  func(j *Journal) error { return j.Save(Change{Delete: []uint64{7}}) },
		"the brakes":  func(j *Journal) error { return j.Save(Change{Brakes: &Brakes{}}) },
		"a ledger":    func(j *Journal) error { return saveLedger(j, "orders", nil) },
		"Migrate": func(j *Journal) error {
			_, err := j.Migrate()
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := fromFixture(t, lastFixture)
			must(t, os.Chmod(path, 0o660))
			old := contents(t, path)
			j := open(t, filepath.Dir(path))
			_, loadErr := j.Load()
			_, ledgersErr := j.Ledgers()
			must(t, errors.Join(loadErr, ledgersErr, j.Check()))
			if !bytes.Equal(contents(t, path), old) || filesBeside(t, path) != "journal.db" {
				t.Fatal("reading has changed something")
			}

			must(t, errors.Join(write(j), write(j)))
			must(t, j.file.view(func(tx *bolt.Tx) error {
				if version := versionOf(tx); version != "2" { // earlier releases refuse all but 1
					t.Error("it has format ", version)
				}
				return nil
			}))
			info, err := os.Stat(path + ".format1")
			must(t, err)
			if !bytes.Equal(contents(t, path+".format1"), old) || info.Mode() != 0o660 || filesBeside(t, path) != "journal.db journal.db.format1" {
				t.Errorf("the copy differs, or has the mode %s; the files are %s", info.Mode(), filesBeside(t, path))
			}
			if _, err := j.Load(); err != nil || len(j.Warnings()) > 0 {
				t.Error(err, j.Warnings())
			}
		})
	}
}

func TestTheCopyHasTheJournalsOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	path := fromFixture(t, lastFixture)
	must(t, os.Chown(path, 1234, 5678))
	copyPath, err := open(t, filepath.Dir(path)).Migrate()
	must(t, err)
	info, err := os.Stat(copyPath)
	must(t, err)
	if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 1234 || owner.Gid != 5678 {
		t.Errorf("it belongs to %d:%d", owner.Uid, owner.Gid)
	}
}

func TestAMigrationThatIsCutShortLosesNothing(t *testing.T) {
	for name, cutShort := range map[string]func(t *testing.T, j *Journal, path string){
		"by a crash during the copy": func(t *testing.T, _ *Journal, path string) {
			must(t, os.WriteFile(path+".format1.new", contents(t, path)[:pageSize], 0o400))
		},
		"after a rollback that left an older copy": func(t *testing.T, _ *Journal, path string) {
			must(t, os.WriteFile(path+".format1", contents(t, fromFixture(t, firstFixture)), 0o600))
		},
		"as the copy cannot be made": func(t *testing.T, j *Journal, path string) {
			must(t, os.Mkdir(path+".format1", 0o700))
			says(t, j.Save(Change{Brakes: &Brakes{}}), path, "keep a copy")
			must(t, os.Remove(path+".format1"))
		},
		"as the journal cannot grow": func(t *testing.T, j *Journal, path string) {
			j.file.db.MaxSize = 1
			says(t, j.Save(Change{Put: []Incident{incidentOfSize(8, 1<<20)}}), path, "maximum size")
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := fromFixture(t, lastFixture)
			stored := storedIn(t, path)
			old := contents(t, path)
			j := open(t, filepath.Dir(path))
			cutShort(t, j, path)
			must(t, j.Close())
			if !bytes.Equal(contents(t, path), old) {
				t.Error("the journal has changed")
			}
			opensWhole(t, path, stored)
			if !bytes.Equal(contents(t, path+".format1"), old) || filesBeside(t, path) != "journal.db journal.db.format1" {
				t.Error("the copy differs, or other files are left: ", filesBeside(t, path))
			}
		})
	}
}

func TestDamagedRecordsStayDamagedThroughTheMigration(t *testing.T) {
	path := fromFixture(t, lastFixture)
	harm := strings.NewReplacer(`"more_holds"`, `"more_hold5"`, `"asked_by"`, `"asked_bY"`)
	must(t, os.WriteFile(path, []byte(harm.Replace(string(contents(t, path)))), 0o600))
	j := open(t, filepath.Dir(path))
	for range 2 {
		state, err := j.Load()
		must(t, err)
		if len(state.Incidents) != 0 || state.LastID != 7 || len(state.Brakes.Holds) != 1 {
			t.Errorf("%+v", state)
		}
		says(t, errors.New(strings.Join(j.Warnings(), "")), "history: 7.", "repairs are on hold")
		_, err = j.Migrate()
		must(t, err)
	}
}
