package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/clearance"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

// askAgainAfter is the pause between two rounds of --wait.
const askAgainAfter = 2 * time.Second

var exitOfAnswer = map[policy.Answer]error{
	policy.No:         cli.Exit{Code: 2},
	policy.CannotTell: cli.Exit{Code: 3},
}

type clearanceOptions struct {
	server         string
	caughtUp, wait bool
}

func (o clearanceOptions) question() clearance.Question {
	if o.caughtUp {
		return clearance.CaughtUp
	}
	return clearance.CanRestart
}

func (p *program) addCanRestart() {
	command := p.Command("can-restart", "Say whether a server may be restarted now. Changes nothing. Exits 0 for yes, 1 on an error, 2 for no, 3 if it cannot tell.")
	command.Arg("server", "The server's instance id, or its host.").Required().StringVar(&p.clearing.server)
	command.Flag("caught-up", "Ask instead whether it is back: loaded, caught up and taking queries.").BoolVar(&p.clearing.caughtUp)
	command.Flag("wait", "Ask until the answer is yes.").BoolVar(&p.clearing.wait)
	command.Flag("output", "text or json.").Default("text").EnumVar(&p.listing.output, "text", "json")
}

func (p *program) canRestart(ctx context.Context) error {
	p.onlyReads = true
	return p.withAnyBackend(ctx, func(b backend) error {
		p.remark("Checking the tables on " + p.clearing.server + "...")
		found, err := p.askOnce(ctx, b)
		if err == nil && p.clearing.wait {
			found, err = p.awaitYes(ctx, b, found)
		}
		switch {
		case ctx.Err() != nil:
			return errors.New("interrupted before there was an answer")
		case err != nil:
			return err
		case p.listing.output == "json":
			err = cli.WriteJSON(p.IO.Out, found)
		default:
			p.out.printClearance(found)
		}
		return cmp.Or(err, exitOfAnswer[found.Answer])
	})
}

func (p *program) askOnce(ctx context.Context, b backend) (policy.Clearance, error) {
	for {
		reply, err := b.Ask(ctx, p.clearing.question(), p.clearing.server)
		if err = cmp.Or(ctx.Err(), err); err != nil || !reply.Pending {
			return reply.Clearance, err
		}
		p.remark(reply.Summary)
	}
}

// awaitYes goes on after an error, since whatever restarts servers may restart the service too.
func (p *program) awaitYes(ctx context.Context, b backend, found policy.Clearance) (policy.Clearance, error) {
	var err error
	for ctx.Err() == nil && (err != nil || found.Answer != policy.Yes) {
		switch {
		case errors.Is(err, status.ErrNotFound), errors.Is(err, status.ErrRefused): // the name fits no server, or several
			return found, err
		case err != nil:
			p.remark("Waiting: " + err.Error())
		default:
			p.remark(waitingLine(found.Reasons))
		}
		if !sleep.For(ctx, askAgainAfter) {
			return found, ctx.Err()
		}
		found, err = p.askOnce(ctx, b)
	}
	return found, nil
}

func waitingLine(reasons []policy.Reason) string {
	line := "Waiting: " + reasons[0].String()
	if more := len(reasons) - 1; more > 0 {
		line += fmt.Sprintf(" (%d more)", more)
	}
	return line
}

func (out printer) printClearance(c policy.Clearance) {
	out.printf("%s\n", c.Summary)
	for _, reason := range c.Reasons {
		out.printf("  %s\n", reason)
	}
}
