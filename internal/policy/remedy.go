package policy

import (
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A definition is all that the policy and the engine know of one remedy.
type definition struct {
	// reaches reports whether the action may touch a partition. The guards look at every partition that it reaches.
	reaches func(Case, Action, health.Partition) bool
	// replays reports whether some server will read the partition's newest segment again from its start. Nil is never.
	replays func(Case, Action, health.Partition) bool
	// commits means that the consumers it reaches are told to commit.
	commits bool
	// validates means that Pinot runs its validation, which works on the whole table. Every resume does.
	validates bool
	// startsSegments means that Pinot creates a segment, which is when its offset auto reset jumps.
	startsSegments bool
	// callsStream means that the controller calls the stream while it holds the table's lock.
	callsStream bool

	// guards run after commonGuards, which follow from the fields above.
	guards []guard
	// allowed reports whether the config lets the remedy run unattended. Nil means that it must be among the remedies there.
	allowed func(config.TableSettings) bool

	// calls returns what is sent, in order. note is for the call that sets a Temporary.
	calls func(a Action, table, note string) []pinot.Change
	// temporary is what the first call leaves on the table and the last call undoes, if anything.
	temporary Temporary
	// goal returns what must come true of a partition that the action reaches, if anything.
	goal func(Case, Action, health.Partition) (Goal, bool)
	// warning is what a person should know before confirming.
	warning string
	// advice tells a person to do the same by hand. Only a remedy that is a first cure has it.
	advice func(Case, Action) string
}

// A Temporary is a setting that a remedy makes for a moment, and that must be undone whatever happens.
type Temporary int

// The temporary settings.
const (
	NothingToUndo Temporary = iota
	Pause
	AutoReset
)

// definitionOf is a function, and not a map, because the guards in a definition ask for definitions themselves.
func definitionOf(remedy config.Remedy) definition {
	switch remedy {
	case config.Reload:
		return reload()
	case config.Upload:
		return upload()
	case config.StandDown:
		return standDown()
	case config.Reset:
		return reset()
	case config.ForceCommit:
		return forceCommit()
	case config.Validate:
		return validate()
	case config.Resume:
		return resume()
	case config.PauseResume:
		return pauseResume()
	case config.RestartServer:
		return restartServer()
	case config.FillPartition:
		return fillPartition()
	case config.Reopen:
		return reopen()
	case config.Skip:
		return skip()
	}
	panic("policy: no definition of the remedy " + remedy)
}

// A reset makes one server drop what it holds of a segment, and start on it again.
func reset() definition {
	return definition{
		reaches: aimedAt,
		replays: func(_ Case, a Action, p health.Partition) bool { return a.Segment == p.Segment },
		guards: []guard{
			segmentIsNotCommitting,
		},
		calls: func(a Action, table, _ string) []pinot.Change {
			reset := pinot.ResetReplica(table, a.Segment, a.Server)
			if a.patch() != "" {
				return []pinot.Change{a.Passage.Change(table), reset}
			}
			return []pinot.Change{reset}
		},
		goal: cureGoal,
		advice: func(_ Case, a Action) string {
			switch a.Cause {
			case health.ReplicaError:
				return "Reset one replica that is still in ERROR a minute after it failed. If it then stays OFFLINE, or another is in ERROR, check the table again."
			case health.BlockedByErrorSegment:
				return "Reset that older segment, on that server only."
			}
			return "Reset one stalled replica. Answers lack rows until it has read them again. If another is stalled, check the table again then."
		},
	}
}

// A forced commit has a live replica seal the segment. The next segment starts on every replica.
func forceCommit() definition {
	return definition{
		// Before 1.1 it commits every partition. Nothing shows that release, so this goes by the comments on pauses, which came in 1.3.
		reaches:        func(c Case, a Action, p health.Partition) bool { return a.aims(p.ID) || !c.Pause.KeepsComments },
		commits:        true,
		startsSegments: true,
		calls: func(a Action, table, _ string) []pinot.Change {
			return []pinot.Change{pinot.ForceCommit(table, a.Segment)}
		},
		goal: cureGoal,
		advice: func(c Case, a Action) string {
			advice := "Force-commit the segment. That keeps the rows of the live replica, and the next segment starts on every replica."
			if !c.Pause.KeepsComments {
				advice += " Before Pinot 1.1 it commits every partition of the table."
			}
			if cures[a.Cause].needsPeer || a.Cause == health.ConsumerFrozen {
				advice += " Afterwards, reload the committed segment, as the stalled replica may have built a copy that lacks rows."
			}
			if a.Cause == health.ReplicaError {
				advice += " Afterwards, reset the committed segment on the server where it is in ERROR."
			}
			return advice
		},
	}
}

// Validation starts a segment for each partition that has no consuming replica, and finishes commits that were cut short.
func validate() definition {
	return definition{
		reaches:        wholeTable,
		replays:        replayedByValidation,
		validates:      true,
		startsSegments: true,
		callsStream:    true,
		calls: func(a Action, table, _ string) []pinot.Change {
			segmentLevel := a.Cause == health.PauselessCommitStuck
			return append(a.dropCalls(table), pinot.RunValidation(table, segmentLevel))
		},
		goal: validationGoal,
		advice: func(c Case, a Action) string {
			switch a.Cause {
			case health.PauselessCommitStuck:
				return "Run Pinot's segment-level validation for the table."
			case health.PartitionMissing:
				return "Run Pinot's validation for the table. " + c.fillAdvice()
			}
			return "Run Pinot's validation for the table."
		},
	}
}

// A resume of a running table is a validation. Before 1.3 it is the only one that follows a sealed segment with a new one.
func resume() definition {
	d := validate()
	d.calls = func(_ Action, table, _ string) []pinot.Change {
		return []pinot.Change{pinot.ResumeTable(table)}
	}
	d.advice = func(Case, Action) string { return "Resume the table, with no consumeFrom." }
	return d
}

// Pause and resume commit every consuming segment of the table, and then validate it.
func pauseResume() definition {
	d := validate()
	d.commits = true
	d.guards = []guard{
		pauseCanBeRecognised,
	}
	d.calls = func(_ Action, table, note string) []pinot.Change {
		return []pinot.Change{pinot.PauseTable(table, note), pinot.ResumeTable(table)}
	}
	d.temporary = Pause
	d.goal = pauseResumeGoal
	return d
}

// A resume from the smallest offset makes validation list the stream's partitions afresh, so it finds a hole among the ids.
func fillPartition() definition {
	d := validate()
	d.guards = []guard{
		repeatsNothing,
	}
	d.calls = func(_ Action, table, _ string) []pinot.Change {
		return []pinot.Change{pinot.ResumeFromSmallest(table)}
	}
	d.warning = "It reads the partition from the oldest record in the stream. Any that Pinot holds in other segments will be there twice."
	return d
}

// A reopen gives a consuming segment up, and has validation start the next at the oldest of its records that is left.
// After a reset, Kafka's client would go to the end of the log instead.
func reopen() definition {
	d := validate()
	d.guards = []guard{
		repeatsNothing,
	}
	d.calls = func(a Action, table, _ string) []pinot.Change {
		calls := a.dropCalls(table)
		if a.FromOldest {
			return append(calls, pinot.ResumeFromSmallest(table))
		}
		return append(calls, pinot.RunValidation(table, false))
	}
	return d
}

// A skip commits the partitions that are behind while Pinot's offset auto reset is on, so their successors start at the stream's end.
func skip() definition {
	return definition{
		reaches:        mayJump,
		commits:        true,
		startsSegments: true,
		callsStream:    true,
		guards: []guard{
			gapOutlivesCopy,
		},
		allowed: func(settings config.TableSettings) bool { return settings.Freshness },
		calls: func(a Action, table, note string) []pinot.Change {
			return []pinot.Change{
				pinot.AutoResetOn(table, a.jumpThreshold(), note),
				pinot.ForceCommit(table, a.Segments...),
				pinot.AutoResetOff(table),
			}
		},
		temporary: AutoReset,
		goal:      skipGoal,
		warning:   "Queries lack the skipped records until the service has backfilled them.",
	}
}

func aimedAt(_ Case, a Action, p health.Partition) bool { return a.aims(p.ID) }

func wholeTable(Case, Action, health.Partition) bool { return true }

// Validation replays each partition that is wholly OFFLINE, and from 1.5 each one that is wholly in ERROR.
// With the controller's partialOfflineReplicaRepairEnabled, which we cannot see, it also replays any one replica that is OFFLINE.
func replayedByValidation(c Case, a Action, p health.Partition) bool {
	ideal := c.Ideal.Newest[p.ID]
	external := c.External.Newest[p.ID]
	inError := external.Name == p.Segment && wholly(external, pinot.Error)
	committedFirst := a.Commits() && hasLiveReplica(p) // a commit takes its OFFLINE replicas along
	return a.drops(p) || inError || (ideal.Count(pinot.Offline) > 0 && !committedFirst)
}

func wholly(segment pinot.Segment, state pinot.State) bool {
	return len(segment.Replicas) > 0 && segment.Count(state) == len(segment.Replicas)
}

// reached returns the partitions that an action may touch.
func (c Case) reached(a Action) []health.Partition {
	reaches := a.definition().reaches
	return where(c.Verdict.Partitions, func(p health.Partition) bool {
		return p.Status != health.Paused && reaches(c, a, p)
	})
}

// replayed returns the partitions whose newest segment the action makes some server read again from its start.
func (c Case) replayed(a Action) []health.Partition {
	replays := a.definition().replays
	return where(c.reached(a), func(p health.Partition) bool {
		return replays != nil && replays(c, a, p)
	})
}
