package brakes

import (
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func chargeRestart(b *Brakes, table string, now time.Time) Charge {
	settings := config.Default().Remediation
	c := policy.NewCase(facts.Unread(table, now), settings.For(table), time.Minute)
	c.Fleet = b.InForce().For(table, nil, settings, now)
	step := journal.Step{Action: policy.Action{Remedy: config.RestartServer, Server: "server of " + table}, Restart: &journal.PendingRestart{}}
	return b.Charge(c, step, now)
}

func hold(t *testing.T, b *Brakes, now time.Time, length time.Duration) *Command {
	command, err := b.InForce().Hold(policy.Hold{Since: now, Owner: "platform", Expires: now.Add(length)}, now)
	if err != nil {
		t.Fatal(err)
	}
	b.Begin(command)
	return command
}

func lastWritten(b *Brakes, before View) View {
	if change := b.TakeChange(); change != nil {
		return View(*change)
	}
	return before
}

func TestACommandLoosensOnlyOnceItIsStored(t *testing.T) {
	for _, stored := range []bool{true, false} {
		b := New(journal.Brakes{})
		chargeRestart(b, "orders", noon)
		b.StopTable("orders", policy.Shortfall{Time: noon})
		ack := b.InForce().Ack("orders", "", noon)
		b.Begin(ack)
		written := View(*b.TakeChange())
		if !b.InForce().IsStopped("orders") || written.HasToAck("orders") || len(written.Controls) != 1 {
			t.Fatalf("during the write, %+v is in force and %+v is written", b.InForce(), written)
		}
		b.End(ack, stored)
		for _, after := range []View{b.InForce(), lastWritten(b, written)} {
			if after.HasToAck("orders") == stored || (len(after.Restarts) == 0) != stored || (len(after.Controls) == 1) != stored {
				t.Errorf("stored: %v, and afterwards %+v", stored, after)
			}
		}
	}
}

func TestABrakeThatGoesOnDuringAWriteStaysOn(t *testing.T) {
	later := noon.Add(time.Second)
	for _, stored := range []bool{true, false} {
		b := New(journal.Brakes{})
		b.End(hold(t, b, noon, time.Hour), true)
		b.StopTable("orders", policy.Shortfall{Time: noon})
		ack := b.InForce().Ack("orders", "", noon)
		release := b.InForce().Release(config.Tables{}, "", noon)
		b.Begin(ack)
		b.Begin(release)

		chargeRestart(b, "clicks", later)
		chargeRestart(b, "orders", later)
		b.StopTable("orders", policy.Shortfall{Time: later})
		b.StopRestarts(policy.RestartFailure{Table: "orders"})
		b.End(hold(t, b, later, time.Minute), false)

		b.End(ack, stored)
		b.End(release, stored)
		v := b.InForce()
		if len(v.Restarts) != 2 || len(v.PastRepairs["orders"]) != 1 || !v.IsStopped("orders") || v.RestartsStopped == nil || v.HoldOf("orders", later) == nil {
			t.Errorf("stored: %v, and afterwards %+v", stored, v)
		}
	}
}

func TestAHoldIsShortenedOnlyOnceThatIsStored(t *testing.T) {
	b := New(journal.Brakes{})
	b.End(hold(t, b, noon, time.Hour), true)
	shorter := hold(t, b, noon.Add(time.Second), time.Minute)
	halfPast := noon.Add(30 * time.Minute)
	if b.InForce().HoldOf("orders", halfPast) == nil {
		t.Error("it was shortened before the write")
	}
	b.End(shorter, true)
	if v := b.InForce(); len(v.Holds) != 1 || v.HoldOf("orders", halfPast) != nil {
		t.Errorf("%+v", v.Holds)
	}
}

func TestARefundLeavesTheChargesOfOthers(t *testing.T) {
	b := New(journal.Brakes{})
	charge := chargeRestart(b, "orders", noon)
	chargeRestart(b, "clicks", noon)
	before := b.InForce()
	b.Refund(charge)
	if v := b.InForce(); len(v.Restarts) != 1 || v.Restarts[0].Table != "clicks" || v.HasToAck("orders") || !v.HasToAck("clicks") {
		t.Errorf("%+v", v)
	}
	if len(before.Restarts) != 2 || before.Restarts[0].Table != "orders" || !before.HasToAck("orders") {
		t.Errorf("an earlier view has changed to %+v", before)
	}
}
