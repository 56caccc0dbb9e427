package journal

import (
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/shared/health"
)

func TestADeadConsumerIsRememberedAfterTheCauseHasChanged(t *testing.T) {
	var incident Incident
	incident.SetPartition(Partition{ID: 0, Cause: health.CommitFailing, Evidence: "the commit waits"})
	if note := incident.BrokenServerNote(); note != "" {
		t.Errorf("no consumer has died, but the note is %q", note)
	}
	incident.SetPartition(Partition{ID: 0, Cause: health.ConsumerDead, Evidence: "dead on Server_1"})
	incident.SetPartition(Partition{ID: 0, Cause: health.CommitFailing, Evidence: "the commit waits"})
	note := incident.BrokenServerNote()
	if !strings.Contains(note, "dead on Server_1") || !strings.Contains(note, health.ConsumerDead.Explain().NextStep) {
		t.Errorf("the note is %q", note)
	}
}
