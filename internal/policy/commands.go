package policy

import (
	"fmt"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// heal keeps to the partition that a person has named, as that one need not be stalled.
func (c Case) heal(flags ...command.Flag) string {
	if c.Request.namesPartition() {
		return c.healPartition(*c.Request.Partition, flags...)
	}
	return command.Heal(c.Table, flags...)
}

func (c Case) healPartition(id int, flags ...command.Flag) string {
	return command.Heal(c.Table, append([]command.Flag{command.Partition(id)}, flags...)...)
}

// lossFlags keeps a person's acceptance of a loss in the command that follows theirs.
func (c Case) lossFlags() []command.Flag {
	if c.Request.acceptsLoss() {
		return []command.Flag{command.AcceptLoss}
	}
	return nil
}

func (c Case) askCheck() string {
	return "Run " + command.Check(c.Table, c.Controller) + " to count the segment's rows, and learn which cure is safe. Until then, " + holdStill
}

func (c Case) waitForRecord() string {
	return "Change nothing in Pinot: the consumers' memory is the only copy of their rows, and a live consumer may go on at the next record that arrives. " +
		"If records arrive and it stays, run " + c.heal(command.AcceptLoss) + "."
}

func (c Case) askHeal() string {
	return "Do not reset the replica or restart its server: it still serves its rows, and nothing proves that they would come back. " +
		"Remove the cause, or run " + c.heal() + ", which says what is unproved, and asks."
}

func (c Case) askHealForSuccessor() string {
	return "Do not reset the replica: without Kafka access, nothing shows that its consumer would not jump over records. " +
		"Run " + c.heal() + ", which starts a new segment at the oldest record that is left."
}

func (c Case) giveUpRows() string {
	return "Do not reset, validate or pause the table, and do not restart its servers: that could lose records. " +
		"Run " + c.heal(command.AcceptLoss) + ", which says how many would go, and asks."
}

// restartUnproved names check only before a repair. It does not know what has been tried, and would advise that again.
func (c Case) restartUnproved() string {
	const risk = "But that reads the rows of every consuming segment there again, and nothing has proved that they would come back. "
	if c.underWay() {
		return risk + "Save those rows with a query before you restart a server."
	}
	return risk + command.Check(c.Table, c.Controller, command.Kafka) + " looks for that proof. Without it, save those rows with a query before you restart a server."
}

func (c Case) fillAdvice() string {
	return "If the partition stays missing, run " + c.heal(command.Remedy(config.FillPartition)) + "."
}

func (c Case) acceptLoss() string {
	return "To give the rows up, run " + c.heal(command.AcceptLoss) + ", which first says how many would go."
}

func (c Case) kafkaOrAcceptLoss() string {
	return "Turn on Kafka access, which can tell, or run " + c.heal(command.AcceptLoss) + "."
}

func goOnUnproved(heal string) string {
	return heal + " can go ahead without the proof, and first says what is at stake."
}

// insteadOfCommit is for a partition that cannot commit. The only cure that needs no live replica is a reset,
// so once that has failed, no command has another.
func (c Case) insteadOfCommit(p health.Partition) string {
	c.Request = nil
	resets := c.resets(p)
	byHand := func() string { return sentences(p.Explain().NextStep, c.adviceWithoutCure(p)) }
	wasTried := func(reset Action) bool { return slices.ContainsFunc(c.Tried, reset.same) }
	switch {
	case len(resets) == 0:
		return byHand()
	case slices.ContainsFunc(resets, wasTried):
		return "A reset has not cured it, and heal would only plan that again. " + byHand()
	}
	// A service that keeps to the cycle does so for heal too, unless heal names a remedy.
	return fmt.Sprintf("Reset it instead, with %s.", c.healPartition(p.ID, command.Remedy(config.Reset)))
}

// insteadOfNamedRemedy names the cure that heal would choose by itself, if there is one.
func (c Case) insteadOfNamedRemedy(p health.Partition) string {
	named := c.Request.Remedy
	c.Request = &Request{}
	cures := c.firstCures(p)
	switch {
	case p.Status != health.StalledCommit:
		return "It is not stalled."
	case len(cures) == 0 || cures[0].Remedy == named:
		return Advise(c, p).NextStep
	}
	return fmt.Sprintf("Its cure starts with %s, which %s plans.", cures[0].Remedy, c.healPartition(p.ID))
}
