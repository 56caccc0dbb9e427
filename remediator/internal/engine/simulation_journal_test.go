package engine_test

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/go-kit/log"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/sweep"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

type journalState struct {
	backups            []journalBackup
	writesHangUntil    time.Time
	writesFailingUntil time.Time
}

// The budget is kept in the journal, so a backup has the attempts that had been made by then. The zero value is an empty journal.
type journalBackup struct {
	incidents map[uint64]journal.Incident
	brakes    journal.Brakes
	attempts  int
}

// disturbRemediator may stop the process, and starts one that is down. Meanwhile its journal may be damaged.
func (c *chaos) disturbRemediator() {
	var terminated, killed bool
	c.locked(func() {
		c.backUpJournal()
		paused, _ := c.Paused()
		terminated = c.chance("SIGTERM", 12)
		killed = c.chance("SIGKILL", 20) || (paused && !c.personHeld && c.chance("SIGKILL in a pause", 3))
	})
	if terminated {
		c.process.terminate()
	}
	if !terminated && !killed && !c.process.killed.Load() {
		return
	}
	c.locked(c.killProcess)
	c.process.terminate()

	var damage tally
	c.locked(func() {
		c.checkNotices()
		damage = oneOf(c, "damage", "", "", "", lostJournals, restoredJournals, unreadableJournals)
		c.options.AutoRemediate = !c.chance("dry run", 12)
		c.note("the remediator starts again, live: %v. %s", c.options.AutoRemediate, damage)
	})
	if damage == unreadableJournals {
		c.rescue()
	}
	c.locked(func() {
		switch damage {
		case lostJournals, unreadableJournals: // a person moves the unreadable one aside
			c.replaceJournal(journalBackup{}, damage)
		case restoredJournals:
			c.replaceJournal(oneOf(c, "backup", c.backups...), damage)
		}
	})
	c.start()
}

func (c *chaos) backUpJournal() {
	c.disk.mu.Lock()
	defer c.disk.mu.Unlock()
	c.backups = append(c.backups, journalBackup{maps.Clone(c.disk.incidents), c.disk.brakes.Clone(), c.attempts})
}

func (c *chaos) replaceJournal(with journalBackup, damage tally) {
	c.score[damage]++
	c.attempts = with.attempts
	c.disk.mu.Lock()
	defer c.disk.mu.Unlock()
	c.disk.incidents = maps.Clone(with.incidents)
	c.disk.brakes = with.brakes.Clone()
}

// rescue is the life of a process that cannot read its journal.
func (c *chaos) rescue() {
	p := &process{world: c.world, started: make(chan struct{})}
	close(p.started)
	sources := observe.Sources{Pinot: pinottest.NewClient(p), Limits: c.limits}
	wasOurs := c.pausedByUs()
	err := sweep.Rescue(context.Background(), &env.Env{
		Options:  c.options,
		Sources:  func() observe.Sources { return sources },
		Settings: func() config.Remediation { return c.settings },
		Includes: func(string) bool { return true },
		Notifier: p,
		Logger:   log.NewNopLogger(),
	})
	c.locked(func() {
		c.note("the rescue ends with the error %v", err)
		switch isOurs := c.pausedByUs(); {
		case isOurs && err == nil:
			c.fail("the rescue left our pause on, and did not say so")
		case wasOurs && !isOurs:
			c.score[rescuedPauses]++
		}
	})
}

func (c *chaos) pausedByUs() bool {
	paused, comment := c.Paused()
	return paused && comment != byAPerson
}

// beforeWrite has the disk hang, or fail, for a while.
func (c *chaos) beforeWrite() error {
	c.mu.Lock()
	switch {
	case c.chance("write hangs", 150):
		c.writesHangUntil = time.Now().Add(c.seconds("hang", 1, 90))
		c.note("the disk hangs for %s", time.Until(c.writesHangUntil))
		c.score[hungWrites]++
	case c.chance("write fails", 150):
		c.writesFailingUntil = time.Now().Add(c.seconds("write failure", 1, 60))
		c.note("the disk fails for %s", time.Until(c.writesFailingUntil))
		c.score[failedWrites]++
	}
	hang := time.Until(c.writesHangUntil)
	fails := time.Now().Before(c.writesFailingUntil)
	c.mu.Unlock()
	time.Sleep(hang)
	if fails {
		return errors.New("input/output error")
	}
	return nil
}
