package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/copies"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A segment that no server serves has no rows to compare, and none to lose.
func copiesWereCompared(c Case, a Action) Objection {
	for _, s := range c.copiesOf(a) {
		if s.IsSettling() || (s.CanBeAsked() && !s.WasCompared()) {
			return EvidenceIncomplete.because("Not every replica of %s has said which rows it holds. Try again once every server answers queries.", s.Name)
		}
	}
	return none
}

func noReplicaIsRicher(c Case, a Action) Objection {
	for _, s := range c.copiesOf(a) {
		switch {
		case c.Config.CompactsAtCommit: // its replicas differ only in rows that have been replaced
		case s.Most() > s.Rows && s.Status == pinot.Uploaded:
			return CopiesDiffer.because("A replica of %s holds %d rows, and the copy that a task or an upload has put in its place holds %d. "+
				"If those rows were meant to go, that replica is stale, and %s replaces it. If not, it has the only copy of them. %s",
				s.Name, s.Most(), s.Rows, pinot.DownloadSegment(c.Table, s.Name).Curl(c.Controller), c.commitByHand(s))
		case s.Most() > s.Rows:
			return CopiesDiffer.because("A replica of %s holds %d rows, and the committed copy only %d, so a reload or a restart would lose rows. %s",
				s.Name, s.Most(), s.Rows, c.commitByHand(s))
		case s.ValuesDiffer():
			return CopiesDiffer.because("The replicas of %s hold different values, and nothing shows which are right. %s",
				s.Name, account.ValuesDiffer.NextStep(c.Table, c.Controller))
		}
	}
	return none
}

// Without it, a replica downloads from any server that has the segment, which may be the short one itself.
func deepStoreHasTheCopy(c Case, a Action) Objection {
	for _, s := range c.copiesOf(a) {
		if s.OnlyOnServers && s.RowsDiffer() && !c.Config.CompactsAtCommit {
			return NoSafeCure.because("A replica of %s lacks rows, and the deep store has no copy to load. %s", s.Name, c.commitByHand(s))
		}
	}
	return none
}

// GiveWayToStall ends a repair of copies between two steps.
var GiveWayToStall = TooManyRepairs.because("The table has a more urgent fault, so the rest of its copies wait.")

func pinotCanUpload(c Case, a Action) Objection {
	if !c.CopyReport.CanUpload {
		return ReleaseTooOld.because("The deep store has no copy of %s, and only Pinot 1.5 and later can be asked for one. "+
			"Set controller.realtime.segment.deepStoreUploadRetryEnabled on the controllers, and their validation uploads it.", a.Copies[0].Segment)
	}
	return none
}

// commitByHand says how the richest replica's copy becomes the committed one, which every server then loads.
func (c Case) commitByHand(s copies.Segment) string {
	richest := slices.MaxFunc(s.Digests, func(a, b pinot.Digest) int { return cmp.Compare(a.Rows, b.Rows) })
	table := pinot.TypedName(c.Table)
	controller := strings.TrimSuffix(c.Controller, "/")
	fetch := command.Join("curl", "http://SERVER:ADMIN_PORT/segments/"+table+"/"+s.Name, "-f", "-o", "segment.tar.gz")
	send := command.Join("curl", controller+"/v2/segments?tableType=REALTIME&tableName="+c.Table, "-f", "-F", "file=@segment.tar.gz")
	return "Fetch it from the server on " + richest.Host + " with " + fetch + ", and commit it with " + send + ". Then run " + command.Heal(c.Table) + "."
}

// unprovedCopies returns what stands between a reload and the proof that it leaves every answer right.
func (c Case) unprovedCopies(a Action) []string {
	if a.Remedy != config.Reload {
		return nil
	}
	var gaps []string
	if c.Config.OrderSensitive || c.Config.Dedup || c.Config.ForgetsKeys {
		gaps = append(gaps, "On this kind of upsert or dedup table, a replica that has gone on without some rows may have stored wrong ones since. "+
			"A restart of its server makes it read its consuming segment again.")
	}
	mayHaveOthers := func(s copies.Segment) bool { return s.RowsDiffer() && !s.HasRowForEachOffset() }
	if slices.ContainsFunc(c.copiesOf(a), mayHaveOthers) {
		gaps = append(gaps, "The committed copy does not have a row for each offset, so the poorer replica may hold rows that it lacks.")
	}
	return gaps
}

// Copies can wait, and a stall cannot. So their repairs run one at a time, and only while no other does.
func copiesGiveWay(c Case, _ Action) Objection {
	if c.Symptom == Copies && !c.underWay() && c.Fleet.Repairing > 0 {
		return TooManyRepairs.because("%d other tables are being repaired, or go before this one. Copies wait in the queue until there is none.", c.Fleet.Repairing)
	}
	return none
}
