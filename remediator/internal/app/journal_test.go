package app

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
)

func (s *site) journalPath() string {
	return filepath.Join(strings.TrimPrefix(s.flags[2], "--storage.path="), "journal.db")
}

func (s *site) damageJournal(harm func([]byte) []byte) []byte {
	file, err := os.ReadFile(s.journalPath())
	s.must(err)
	file = harm(file)
	s.must(os.WriteFile(s.journalPath(), file, 0o600))
	return file
}

func (s *site) awaitSlack(wants ...string) {
	s.Helper()
	var all string
	clitest.Await(s.T, func() string {
		for len(s.slack) > 0 {
			all += <-s.slack
		}
		return all
	}, wants...)
}

func TestADamagedJournalDoesNotKeepOurPauseOn(t *testing.T) {
	page := os.Getpagesize()
	for name, harm := range map[string]func([]byte) []byte{
		"emptied":   func([]byte) []byte { return nil },
		"cut short": func(file []byte) []byte { return file[:3*page] },
		"zeroed": func(file []byte) []byte {
			clear(file[2*page:])
			return file
		},
	} {
		for _, command := range []string{"serve --web.listen-address=127.0.0.1:0", "heal orders --web.listen-address=127.0.0.1:1"} {
			t.Run(name+"/"+strings.Fields(command)[0], func(t *testing.T) {
				s := newSite(t)
				direct := s.flags[1]
				paused := s.stuckWhilePaused()
				killed := s.process(nil, healByPause...).start()
				killed.awaitCheckpoint(paused)
				s.must(killed.Process.Kill())
				killed.exits(-1)
				damaged := s.damageJournal(harm)
				if !s.paused() {
					t.Fatal("the table is not paused")
				}

				s.flags[1] = direct
				wants := []string{s.journalPath() + " is damaged", "Restore a copy", "move it aside", "no hold", "is left on", "Before Pinot 1.3", "!goroutine"}
				s.process(nil, strings.Fields(command)...).start().exits(1, wants...)
				s.awaitSlack(wants...)
				if after, err := os.ReadFile(s.journalPath()); s.paused() || err != nil || !bytes.Equal(after, damaged) {
					t.Errorf("paused: %v; the file was changed: %v, %v", s.paused(), !bytes.Equal(after, damaged), err)
				}
				s.must(os.Rename(s.journalPath(), s.journalPath()+".damaged"))
				s.serve().command("", "history", 0, "No incidents.")
			})
		}
	}
}

func TestALockedJournalLeavesItsHoldersPauseAlone(t *testing.T) {
	s := newSite(t)
	direct := s.flags[1]
	paused := s.stuckWhilePaused()
	s.process(nil, healByPause...).start().awaitCheckpoint(paused)
	s.flags[1] = direct
	s.exactly("", append([]string{"serve", "--web.listen-address=127.0.0.1:0"}, s.flags...), 1, "another pinot-remediator is using it", "!move it aside")
	s.changes(1)
}

func TestADamagedIncidentDoesNotStopTheStart(t *testing.T) {
	s := newSite(t).serve()
	s.alert("first")
	s.alert("second")
	s.awaitHistory("first", "second", "!observing")
	s.Stop()
	s.damageJournal(func(file []byte) []byte { return bytes.ReplaceAll(file, []byte(`"first"`), []byte(`"firsT"`)) })
	s.serve().awaitHistory("second", "!firs")
	clitest.Await(t, s.Log.String, s.journalPath()+" has damaged incidents")
	s.awaitSlack(s.journalPath()+" has damaged incidents", "history: 1.")
}

func TestAJournalThatIsDeletedIsNoticedAndStopsRepairs(t *testing.T) {
	s := newSite(t).serve(gatesOpen...)
	s.must(os.Remove(s.journalPath()))
	s.awaitSlack(s.journalPath(), "deleted or moved", "Restart the remediator")
	s.AwaitMetrics(t, "pinot_remediator_journal_writable 0")
	s.orders.TakeOffline(0)
	status, text := s.call(http.MethodPost, "/webhook", `{"alerts": [{"labels": {"alertname": "PinotStalledCommit", "table": "orders"}}]}`)
	if status != http.StatusServiceUnavailable {
		t.Error(status, text)
	}
	s.changes(0)
}
