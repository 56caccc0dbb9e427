package engine_test

import (
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

type serverSettings = map[string]string

// advisedAnd returns the settings that the manual advises, with some more.
func advisedAnd(more serverSettings) serverSettings {
	settings := serverSettings{pinot.OffsetCheckKey: "true", pinot.CatchUpWaitKey: "600000"}
	maps.Copy(settings, more)
	return settings
}

// startServerWith is a person's restart of a server with a new config.
func (w *world) startServerWith(server int, settings serverSettings) *world {
	w.cluster.SetServerSettings(server, settings)
	return w.restartServers(server)
}

// settingsNamedIn returns the lines of config that a refusal names.
func settingsNamedIn(detail string) serverSettings {
	named := serverSettings{}
	for word := range strings.FieldsSeq(detail) {
		if key, value, isSetting := strings.Cut(word, "="); isSetting {
			named[key] = value
		}
	}
	return named
}

func TestARestartIsRefusedUntilTheServerWouldCatchUp(t *testing.T) {
	for _, c := range []struct {
		name        string
		has, toSet  serverSettings
		otherStream string
	}{
		{name: "Pinot's defaults", has: serverSettings{}, toSet: advisedAnd(nil)},
		{name: "a checker with no wait", has: serverSettings{pinot.OffsetCheckKey: "true"}, toSet: serverSettings{pinot.CatchUpWaitKey: "600000"}},
		{name: "a short wait", has: serverSettings{pinot.CatchUpWaitKey: "599999"}, toSet: serverSettings{pinot.CatchUpWaitKey: "600000"}},
		{name: "a timeout that cuts the wait short", has: advisedAnd(serverSettings{pinot.StartupTimeoutKey: "60000"}), toSet: serverSettings{pinot.StartupTimeoutKey: "600000"}},
		{name: "no status check", has: advisedAnd(serverSettings{pinot.StatusCheckKey: "false"}), toSet: serverSettings{pinot.StatusCheckKey: "true"}},
		{
			name:  "a freshness check that lets a consumer be an hour behind",
			has:   advisedAnd(serverSettings{pinot.FreshnessCheckKey: "true", pinot.MinFreshnessKey: "3600000"}),
			toSet: serverSettings{pinot.MinFreshnessKey: "30000"},
		},
		{
			name:  "a freshness check that passes an idle consumer",
			has:   advisedAnd(serverSettings{pinot.FreshnessCheckKey: "true", pinot.IdleTimeoutKey: "10000"}),
			toSet: serverSettings{pinot.IdleTimeoutKey: "0"},
		},
		{
			name:        "a checker beside a table that reads Kinesis",
			has:         advisedAnd(nil),
			toSet:       serverSettings{pinot.OffsetCheckKey: "false", pinot.FreshnessCheckKey: "false"},
			otherStream: "kinesis",
		},
	} {
		run(t, c.name, partialUpsert, func(w *world) {
			w.addTable("clicks", spec{Rate: 100, StreamType: c.otherStream})
			w.startServerWith(0, c.has).deadUpsertReplica().alert().refused(policy.CatchUpUnproven).restarted().sent()
			w.planIsRefused(aRestart, policy.CatchUpUnproven)
			named := settingsNamedIn(w.latest().Detail)
			if !maps.Equal(named, c.toSet) {
				w.Fatalf("want %v in %q", c.toSet, w.latest().Detail)
			}
			maps.Copy(named, c.has)
			maps.Copy(named, c.toSet)
			w.startServerWith(0, named).wait(10 * time.Minute).deadUpsertReplica().alert().healed().restarted(0)
		}, withRestarts, withKafka, vouching)
	}
	run(t, "the second of two servers has the defaults", partialUpsert, func(w *world) {
		w.startServerWith(1, nil).rollOver().TakeOffline(0)
		w.alert().refused(policy.CatchUpUnproven).says(pinottest.Server(1)).restarted()
	}, withRestarts)
	run(t, "nothing shows which stream a neighbour reads", partialUpsert, func(w *world) {
		w.addTable("clicks", busy)
		w.startServerWith(0, advisedAnd(nil)).deadUpsertReplica().setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
			if r.URL.Path == "/tables/clicks" {
				return replyOf(http.StatusInternalServerError), nil
			}
			return deliver(), nil
		})
		w.alert().refused(policy.EvidenceIncomplete).says("every table of the cluster").restarted()
	}, withRestarts, vouching)
}

func TestARestartIsRefusedWithoutTheServersSettings(t *testing.T) {
	run(t, "those of an earlier process do not count", partialUpsert, func(w *world) {
		w.answering("/appconfigs", http.StatusForbidden).restartServers(0)
		w.deadUpsertReplica().alert().refused(policy.CatchUpUnproven).says("http://pinot-0:8097/appconfigs", "403").restarted()
		w.setNetwork(nil)
		w.alert().healed().restarted(0)
	}, withRestarts, withKafka)
	for name, state := range map[string]pinottest.ServerState{"died": pinottest.Killed, "began to hang": pinottest.Hung} {
		run(t, "the server "+name+" before the remediator started", twoReplicas, func(w *world) {
			w.cluster.SetServer(1, state)
			w.restart()
			w.wait(5*time.Minute).serverAlert(1).refused(policy.CatchUpUnproven).says("cannot be read", "restart it yourself").restarted()
		}, withRestarts, withKafka)
		run(t, "the server "+name+" after it went back to the defaults", twoReplicas, func(w *world) {
			w.startServerWith(1, nil).wait(5*time.Minute).cluster.SetServer(1, state)
			w.wait(5 * time.Minute).serverAlert(1).refused(policy.CatchUpUnproven).says(pinot.CatchUpWaitKey).restarted()
		}, withRestarts, withKafka)
		run(t, "the server "+name+" after its last process could not be asked", twoReplicas, func(w *world) {
			w.answering("/appconfigs", http.StatusForbidden).restartServers(1).wait(5*time.Minute).cluster.SetServer(1, state)
			w.wait(5 * time.Minute).serverAlert(1).refused(policy.CatchUpUnproven).says("cannot be read").restarted()
		}, withRestarts, withKafka)
	}
}

func TestNoServerIsAskedUnlessRestartsAreSetUp(t *testing.T) {
	run(t, "with the default config", twoReplicas, func(w *world) {
		w.after("/appconfigs", func() { w.Error("a server was asked for its settings") })
		w.restart()
		w.wait(time.Hour)
	})
}
