package app

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/user"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/remediator/internal/api"
	"github.com/pinot-guard/pinot-guard/remediator/internal/control"
)

type controlOptions struct {
	// tables is a name or a pattern. An empty one that was given, as by an unset variable, does not mean all tables.
	tables      string
	tablesGiven bool
	reason      string
	person      string
	holdFor     time.Duration
	storm       bool
}

func (p *program) addControlCommands() map[string]func(context.Context) error {
	o := &p.control
	given := func(*kingpin.ParseContext) error {
		o.tablesGiven = true
		return nil
	}
	ack := p.Command("ack", "Restore a table's budget, forget its cooldown and where it stuck, and end a stop for lost rows.")
	ack.Arg("table", "The table.").Required().StringVar(&p.table)
	p.addByFlag(ack)

	hold := p.Command("hold", "Stop the repairs of a table, of a pattern's tables or of all, until release or an expiry.")
	hold.Arg("tables", "A table, a list, or a pattern such as 'orders_*'. By default, all tables.").Action(given).StringVar(&o.tables)
	hold.Flag("reason", "Why, for the page and the notices.").StringVar(&o.reason)
	hold.Flag("owner", "Whom to ask about the hold. By default, your login name.").PlaceHolder("NAME").StringVar(&o.person)
	cli.OptionalDuration(hold.Flag("for", "End the hold after this long, such as 2h. By default, it never expires.").PlaceHolder("DURATION"), &o.holdFor)

	release := p.Command("release", "End the hold of all tables, the hold of a table or pattern, or the storm brake.")
	release.Arg("tables", "The table or pattern, as it was given to hold.").Action(given).StringVar(&o.tables)
	release.Flag("storm", "End the storm brake, and no hold.").BoolVar(&o.storm)
	p.addByFlag(release)
	return map[string]func(context.Context) error{"ack": p.ack, "hold": p.hold, "release": p.release}
}

func (p *program) addByFlag(command *kingpin.CmdClause) {
	command.Flag("by", "Your name, for the record. By default, your login name.").PlaceHolder("NAME").StringVar(&p.control.person)
}

// person is who gives the command.
func (p *program) person() string {
	login := os.Getenv("USER")
	if current, err := user.Current(); err == nil {
		login = current.Username
	}
	return cmp.Or(p.control.person, os.Getenv("SUDO_USER"), login)
}

func (p *program) ack(ctx context.Context) error {
	service, err := p.service()
	if err != nil {
		return err
	}
	ack, err := service.Ack(ctx, p.table, p.person())
	if err == nil {
		p.out.printf("%s has its full budget again (attempts forgotten: %d).\n", ack.Table, ack.AttemptsForgotten)
		p.out.printLines(ack.Next)
	}
	return err
}

func (p *program) hold(ctx context.Context) error {
	o := p.control
	if o.tablesGiven && o.tables == "" {
		return errors.New("the name or pattern of the tables is empty; leave it out to hold all tables")
	}
	request := api.HoldRequest{Tables: o.tables, Reason: o.reason, Owner: p.person()}
	if o.holdFor > 0 {
		request.For = cli.Short(o.holdFor)
	}
	return p.steer(func(service api.Client) (control.Receipt, error) { return service.Hold(ctx, request) })
}

func (p *program) release(ctx context.Context) error {
	o := p.control
	if o.storm && o.tablesGiven {
		return errors.New("the storm brake is for all tables: give either --storm or a table")
	}
	return p.steer(func(service api.Client) (control.Receipt, error) {
		switch {
		case o.storm:
			return service.ReleaseStorm(ctx, p.person())
		case o.tablesGiven:
			return service.ReleaseTables(ctx, o.tables, p.person())
		}
		return service.Release(ctx, p.person())
	})
}

func (p *program) steer(command func(api.Client) (control.Receipt, error)) error {
	service, err := p.service()
	if err != nil {
		return err
	}
	receipt, err := command(service)
	if err == nil {
		p.out.printf("%s\n", receipt.Done)
		p.out.printLines(receipt.Next)
	}
	return err
}
