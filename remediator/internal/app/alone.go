package app

import (
	"context"
	"fmt"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/remediator/internal/service"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

// alone runs a command with no service. A new journal would know of no hold and no lost rows, so one is made only on request.
func (p *program) alone(ctx context.Context, use func(backend) error) error {
	p.Quieten()
	runtime, err := p.Start(checkSlack)
	if err != nil {
		return err
	}
	defer runtime.Close()
	p.options.Attended = true
	path := journal.Path(p.storagePath)
	lacksJournal := journal.IsMissing(path) && !p.newJournal
	switch {
	case p.onlyReads, lacksJournal && !p.options.Live():
		p.remark("No service answers, so this goes by the flags and the config given here. It knows of no hold, spent budget or lost rows.")
		return use(p.ownBackend(runtime, service.ReadOnly(ctx, p.newEnv(runtime))))
	case lacksJournal:
		return fmt.Errorf("nothing was changed, as there is no journal at %s. Give the service's --storage.path: its journal has the holds and the stops for lost rows. "+
			"If no service has ever run for this cluster, add --new-journal", path)
	}
	p.remark("No service answers, so this works alone, with the journal " + path + ".")
	return p.withService(ctx, runtime, p.externalURL, func(s *service.Service, _ *ledger.Keeper) error {
		if err := p.finishUnfinished(ctx, s.Engine); err != nil {
			return err
		}
		return use(p.ownBackend(runtime, s))
	})
}

func (p *program) finishUnfinished(ctx context.Context, e *engine.Engine) error {
	for _, incident := range e.Incidents("") {
		if incident.Step == nil {
			continue
		}
		p.out.printf("First finishing the repair of %s that was left unfinished.\n", incident.Table)
		if _, err := p.follow(ctx, e, incident); err != nil {
			return err
		}
	}
	return nil
}

func (p *program) ownBackend(runtime *cli.Runtime, s *service.Service) backend {
	return backend{
		plans:         s.Planner,
		healer:        s.Engine,
		batches:       s.Batches,
		Setup:         installer(runtime, s).Setup,
		Status:        func(context.Context) (status.Status, error) { return s.Controls.Status(), nil },
		Explain:       p.explainer(runtime, s.Planner),
		Ask:           s.Clearances.Ask,
		gatesAreOpen:  p.options.Live(),
		gatesClosed:   "This was a dry run. Add --auto-remediate and --no-dry-run to change Pinot.",
		ifInterrupted: "any pause of ours is lifted first",
	}
}

// remark keeps a line out of an output that may be going to a file.
func (p *program) remark(line string) { fmt.Fprintln(p.IO.Err, cli.Printable(line)) }
