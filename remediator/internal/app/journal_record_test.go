//go:build e2e

package app

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

var (
	releaseName    = flag.String("release", "", "add the scenes to the snapshot of this name")
	releaseProgram = flag.String("program", "", "the path of that release's pinot-remediator")
)

// TestRecordScenes kills a release in the middle of each kind of work, and keeps what it leaves.
func TestRecordScenes(t *testing.T) {
	if *releaseName == "" {
		t.Skip("run by make snapshot")
	}
	for _, scene := range []string{pauseScene, uncommentedPauseScene} {
		t.Run(scene, func(t *testing.T) {
			s := newSite(t)
			s.setPauseScene(scene)
			paused := s.holdCall(func(*http.Request) bool { return s.paused() })
			service := s.serveRelease()
			s.startRelease("heal", "orders", "--yes", "--remedy=pause-resume", "--remediator.url="+s.URL).awaitCheckpoint(paused)
			service.killAt(paused)
			s.keepScene(scene, effects{Calls: s.cluster.Changes()})
		})
	}
	t.Run(restartScene, func(t *testing.T) {
		s := newSite(t)
		users, restarts := s.withRestartWebhook(pinottest.Stopped)
		users.KillConsumers(0, 0)
		restarting := s.holdCall(func(*http.Request) bool { return restarts.Load() > 0 })
		service := s.serveRelease()
		s.alert("users")
		service.killAt(restarting)
		s.keepScene(restartScene, effects{})
	})
	t.Run(copyScene, func(t *testing.T) {
		s := newSite(t)
		kafka := s.setCopyScene(gapSize / 3)
		secondCommit := checkpoint{reached: make(chan struct{})}
		killed := make(chan struct{})
		commits := 0
		kafka.ControlKey(kmsg.EndTxn.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			if commits++; commits == 2 {
				close(secondCommit.reached)
				<-killed
			}
			return nil, nil, false
		})
		service := s.serveRelease()
		clitest.Await(t, service.printed, "A gap is reported")
		s.startRelease("freshness", "backfill", "orders", "1", "--yes", "--remediator.url="+s.URL).exits(0)
		service.killAt(secondCommit)
		close(killed)
		s.keepScene(copyScene, effects{Transactions: s.committed(kafka)})
	})
}

func (s *site) startRelease(args ...string) *process {
	s.flags = slices.DeleteFunc(s.flags, func(flag string) bool { return flag == "--new-journal" }) // not every release has it
	p := s.process(nil, args...)
	p.Path = *releaseProgram
	return p.start()
}

func (s *site) serveRelease() *process {
	service := s.startRelease(append([]string{"--web.listen-address=127.0.0.1:0"}, gatesOpen...)...)
	log := clitest.Await(s.T, service.printed, "Listening on")
	s.URL = "http://" + regexp.MustCompile(`"Listening on" address=(\S+)`).FindStringSubmatch(log)[1]
	return service
}

func (p *process) killAt(c checkpoint) {
	p.awaitCheckpoint(c)
	p.site.must(p.Process.Kill())
	p.exits(-1)
}

func (s *site) keepScene(scene string, done effects) {
	name := filepath.Join(snapshots, *releaseName, scene)
	if _, err := os.Stat(name + ".db.gz"); err == nil {
		s.Fatalf("%s.db.gz exists, and a snapshot never changes", name)
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(s.read(s.journalPath()))
	s.must(errors.Join(err, packer.Close()))
	text, err := json.Marshal(done)
	s.must(err)
	s.must(os.WriteFile(name+".db.gz", packed.Bytes(), 0o644))
	s.must(os.WriteFile(name+".json", fmt.Appendln(nil, string(text)), 0o644))
}
