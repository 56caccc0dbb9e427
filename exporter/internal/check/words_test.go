package check_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/commandtest"
)

// A change is something that advice tells a person to do to Pinot.
type change string

const (
	resetStalled     change = "reset one stalled replica"
	resetOlder       change = "reset an older segment"
	resetCommitted   change = "reset the committed segment"
	forceCommit      change = "force-commit"
	validate         change = "validate"
	validateSegments change = "validate at segment level"
	resume           change = "resume"
	restartStalled   change = "restart the servers of the stalled replicas"
	restartReturned  change = "restart the server of a replica that a commit has brought back"
	startServer      change = "start the server"
	healAsPlanned    change = "heal"
	healUnproved     change = "heal, without the proof"
	acceptLoss       change = "heal --accept-loss"
	download         change = "reload"
	changeConfig     change = "make the change that gets past a bad record"
	noChange         change = ""
)

// mayAdviseChange finds the sentences that wordings must explain, so that new advice cannot pass unread.
var mayAdviseChange = regexp.MustCompile(`(?i)\b(reset|force-commit|commit it|validat\w+|resume|pause|restart|start|heal|reload|delete|rebalance|disable|make the change)\b`)

// The first wording that fits a sentence says what it advises.
var wordings = []struct {
	pattern *regexp.Regexp
	change  change
}{
	{regexp.MustCompile(`^(Do not|Until then, do not|Until check has named the cure that is safe, do not|Change nothing|Look for|A restart reads|Without it, save those rows) `), noChange},
	{regexp.MustCompile(`^If the partition stays missing, run pinot-remediator heal orders --remedy=fill-partition`), noChange},
	{regexp.MustCompile(`[Rr]un pinot-remediator heal orders --accept-loss`), acceptLoss},
	{regexp.MustCompile(`run pinot-remediator heal orders, which says what is unproved`), healUnproved},
	{regexp.MustCompile(`^Run pinot-remediator heal orders, which (starts a new segment|shows the change)`), healAsPlanned},
	{regexp.MustCompile(`^Reset one (stalled replica|replica that is still in ERROR)`), resetStalled},
	{regexp.MustCompile(`^Afterwards, reset the committed segment on the server where it is in ERROR`), resetCommitted},
	{regexp.MustCompile(`^Reset that older segment, on that server only`), resetOlder},
	{regexp.MustCompile(`^Force-commit the segment`), forceCommit},
	{regexp.MustCompile(`^Afterwards, reload the committed segment,`), download},
	{regexp.MustCompile(`^Run Pinot's segment-level validation`), validateSegments},
	{regexp.MustCompile(`^(Run Pinot's|Only then run that) validation`), validate},
	{regexp.MustCompile(`^Resume the table, with no consumeFrom`), resume},
	{regexp.MustCompile(`^(Restart|The cure is a restart of) (the partition's servers|the server of each stalled replica)`), restartStalled},
	{regexp.MustCompile(`so restart its server after that commit`), restartReturned},
	{regexp.MustCompile(`^First make the change to the table's config`), changeConfig},
	{regexp.MustCompile(`^Start the server`), startServer},
}

// changesIn reads advice as a person would, and returns what it tells them to change, in order.
func changesIn(t *testing.T, advice string) []change {
	if lacking := commandtest.Lacking(advice, "orders"); lacking != nil {
		t.Errorf("%q lack their table", lacking)
	}
	var changes []change
	for sentence := range strings.SplitSeq(advice, ". ") {
		if !mayAdviseChange.MatchString(sentence) {
			continue
		}
		if advised := changeOf(t, sentence); advised != noChange {
			changes = append(changes, advised)
		}
	}
	return changes
}

func changeOf(t *testing.T, sentence string) change {
	for _, wording := range wordings {
		if wording.pattern.MatchString(sentence) {
			return wording.change
		}
	}
	t.Fatalf("no wording says what this advises: %q", sentence)
	return noChange
}
