package notice

import (
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

func TestAnExceptionOfAnEarlierReleaseStaysOutOfNotices(t *testing.T) {
	old := journal.Partition{Cause: health.ConsumerDead, Exception: "IllegalStateException: [jo@example.com] for column: email"}
	_, body := describe(journal.Incident{Table: "orders", Outcome: journal.Failed, Partitions: []journal.Partition{old}}, time.Now())
	if strings.Contains(body, "example.com") || !strings.Contains(body, "The incident's page has Pinot's exception.") {
		t.Error(body)
	}
}

func TestANameReordersNoNotice(t *testing.T) {
	if have := newMessage("a\u202eb needs a person", "", "").Text; have != `a\u202eb needs a person` {
		t.Errorf("%q", have)
	}
}
