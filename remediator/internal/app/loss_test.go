package app

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/recordtest"
)

// withExpiredRecords leaves partition 0 with dead consumers that hold 1000 records, of which the stream has deleted 200.
// Without Kafka access it is the segment's age that stands in the way of a replay.
func (s *site) withExpiredRecords() *site {
	s.orders.Produce(0, 1000)
	s.orders.Advance(time.Second)
	s.orders.KillConsumers(0)
	s.orders.DeleteRecords(0, 200)
	const settings = "webhook: {key_file: key}\nremediation: {max_replay_age: 1ms}"
	if err := os.WriteFile(strings.TrimPrefix(s.config, "--config.file="), []byte(settings), 0o600); err != nil {
		s.Fatal(err)
	}
	return s
}

func (s *site) lostOnlyTheExpired() {
	s.Helper()
	audit := recordtest.Of(s.orders.Records(0))
	if recordtest.Count(audit.Missing) != 200 || len(audit.Unread)+len(audit.Repeated) > 0 {
		s.Errorf("%+v", audit)
	}
	s.command("", "freshness gaps orders", 0, "0-199", "lost", "accepted")
}

const lossStatement = "At stake: up to 1000 records of partition 0"

func TestAcceptLossThroughTheService(t *testing.T) {
	s := newSite(t).withExpiredRecords().serve(gatesOpen...)
	s.command("y\n", "heal orders", 2, "Refused (segment_too_old)", "--accept-loss")
	s.command("y\n", "heal orders --remedy=reopen", 2, "run pinot-remediator heal orders --remedy=reopen --accept-loss")
	for _, answer := range []string{"", "n\n"} {
		s.command(answer, "heal orders --accept-loss", 2, lossStatement, "Go ahead?", "Nothing was changed")
	}
	s.changes(0)
	s.command("y\n", "heal orders --accept-loss", 0, lossStatement, "Lost: 200 records of partition 0, at offsets 0 to 199", "Healed by reopen")
	s.lostOnlyTheExpired()
}

func TestAcceptLossWithoutAService(t *testing.T) {
	s := newSite(t).withExpiredRecords()
	dryRun := append([]string{"heal", "orders", "--accept-loss", "--web.listen-address=127.0.0.1:1"}, s.flags...)
	live := slices.Concat(dryRun, gatesOpen)
	s.exactly("y\n", dryRun, 2, lossStatement, "This was a dry run")
	s.exactly("n\n", live, 2, lossStatement, "Nothing was changed")
	s.changes(0)
	s.exactly("y\n", live, 0, lossStatement, "Healed by reopen")
	s.serve().lostOnlyTheExpired()
}
