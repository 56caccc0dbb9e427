// Package app is the remediator's command line.
package app

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/remediator/internal/api"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// Name is the program's name.
const Name = "pinot-remediator"

const autoRemedy = "auto"

type program struct {
	*cli.App
	out         printer
	options     env.Options
	remedy      config.Remedy // empty: by cause
	storagePath string
	newJournal  bool
	onlyReads   bool // the command changes neither Pinot nor the journal
	cluster     string
	externalURL string
	serviceURL  string

	table     string
	healing   healOptions
	listing   historyOptions
	fresh     freshnessOptions
	control   controlOptions
	clearing  clearanceOptions
	evictions evictionOptions
	typed     *bufio.Reader // the answers to questions
}

// Run runs the remediator.
func Run(ctx context.Context, args []string, streams cli.IO) error {
	p := &program{App: cli.New(Name, "Repairs stalled real-time ingestion in Apache Pinot, and proves that it resumed.", ":9781", streams)}
	p.out = printer{streams.Out}
	p.MistypedExit = 1 // an error, as for every command
	p.Flag("auto-remediate", "The first gate. Pinot is changed only with this and --no-dry-run.").BoolVar(&p.options.AutoRemediate)
	p.Flag("dry-run", "The second gate: report the calls, and make none.").Default("true").BoolVar(&p.options.DryRun)
	remedy := p.Flag("remedy", "auto picks the smallest cure by cause; pause-resume keeps to that cycle. "+
		"heal also takes stand-down, reset, force-commit, validate, resume, fill-partition, reopen, restart-server, reload and upload.").Default(autoRemedy).String()
	p.Flag("storage.path", "Folder of the journal.").Default("data").StringVar(&p.storagePath)
	p.Flag("new-journal", "Lets a command that finds no service make a journal. Only for a cluster where no service has ever run.").BoolVar(&p.newJournal)
	cli.Duration(p.Flag("observe.window", "The longest that a table is watched before a decision."), 20*time.Second, &p.options.Window)
	cli.Duration(p.Flag("drain.timeout", "How long a pause may wait for its commits."), 3*time.Minute, &p.options.DrainTimeout)
	cli.Duration(p.Flag("verify.timeout", "How long a cure may show no progress before it counts as failed."), 3*time.Minute, &p.options.VerifyTimeout)
	p.Flag("installation", "This remediator's name, in the comments of its pauses.").Default("default").StringVar(&p.options.Installation)
	p.Flag("cluster", "Ignore alerts whose cluster label has another value.").StringVar(&p.cluster)
	p.Flag("web.external-url", "Where people reach the incident page, for the links in notices.").PlaceHolder("URL").StringVar(&p.externalURL)
	p.Flag("remediator.url", "Where the other commands find the running service. By default, at --web.listen-address on this host.").PlaceHolder("URL").StringVar(&p.serviceURL)
	p.addEvictionFlags()

	p.Command("serve", "Take notifications.").Default()
	heal := p.Command("heal", "Show the diagnosis and a plan, ask, and repair a table, or all that are stalled. Exits 0 if healed or healthy, 1 on an error, 2 if not repaired.")
	heal.Arg("table", "The table.").StringVar(&p.table)
	heal.Flag("all", "Watch every table, and repair those that are stalled, with one plan and one question.").BoolVar(&p.healing.all)
	heal.Flag("partition", "Only this partition, whether it is stalled or not.").PlaceHolder("N").IsSetByUser(&p.healing.onePartition).IntVar(&p.healing.partition)
	heal.Flag("accept-loss", "If no cure keeps every record, plan the one that loses least. Says how many records would go, and asks.").BoolVar(&p.healing.acceptLoss)
	heal.Flag("servers-restarted", "Your word that the servers of an OFFLINE partition have been restarted. It counts only if Pinot's /zk routes cannot be read.").BoolVar(&p.healing.serversRestarted)
	heal.Flag("despite-hold", "Heal a table that you have put on hold, and keep the hold. --by must be the hold's owner.").BoolVar(&p.healing.despiteHold)
	heal.Flag("yes", "Do not ask.").Short('y').BoolVar(&p.healing.yes)
	p.addByFlag(heal)
	recovery := p.Command("recover", "Get back the records that a table has dropped, once its config reads them. Shows each step, asks, and exits as heal does.")
	recovery.Arg("table", "The table.").Required().StringVar(&p.table)
	recovery.Flag("yes", "Do not ask.").Short('y').BoolVar(&p.healing.yes)
	p.addByFlag(recovery)
	status := p.Command("status", "Say whether all is well, and show the gates, holds, queue and open incidents. Exits 0 if all is clear, 1 on an error, 2 on a fault, 3 if it cannot tell.")
	status.Flag("output", "text or json.").Default("text").EnumVar(&p.listing.output, "text", "json")
	explain := p.Command("explain", "Show a table's settings and where they come from, and what would happen for each kind of fault. Changes nothing.")
	explain.Arg("table", "The table.").Required().StringVar(&p.table)
	explain.Flag("output", "text or json.").Default("text").EnumVar(&p.listing.output, "text", "json")
	history := p.Command("history", "List incidents, newest first.")
	history.Arg("table", "Only this table, or those of a list or pattern.").StringVar(&p.table)
	history.Flag("summary", "Total, per table, what was or would have been done or refused, and how long stalls lasted unaided.").BoolVar(&p.listing.summary)
	history.Flag("since", "Only this far back, such as 7d.").PlaceHolder("DURATION").StringVar(&p.listing.since)
	history.Flag("limit", "At most this many incidents.").Default("50").IntVar(&p.listing.limit)
	history.Flag("late-alerts", "Also list the incidents of alerts that came just after their stall had ended, and those whose server another incident dealt with.").BoolVar(&p.listing.lateAlerts)
	history.Flag("output", "text or json.").Default("text").EnumVar(&p.listing.output, "text", "json")
	p.addCanRestart()
	commands := p.addFreshnessCommands()
	commands["can-restart"] = p.canRestart
	maps.Copy(commands, map[string]func(context.Context) error{"serve": p.serve, "heal": p.heal, "recover": p.recoverDropped, "status": p.status, "history": p.history, "explain": p.explain})
	maps.Copy(commands, p.addControlCommands())
	p.abridgeHelp(slices.Collect(maps.Keys(commands)))

	command, err := p.Parse(args)
	if err == nil {
		err = p.settle(command, *remedy)
	}
	if err != nil {
		return err
	}
	if p.ConfigCheck {
		return p.CheckConfig(p.checkConfig)
	}
	if command != "serve" {
		var stop func()
		ctx, stop = cli.StopOnHangup(ctx)
		defer stop()
	}
	return commands[command](ctx)
}

// abridgeHelp keeps the service's flags out of the help of the commands that only call it.
func (p *program) abridgeHelp(commands []string) {
	toFindService := []string{"remediator.url", "config.file"}
	for _, command := range append(commands, "freshness") {
		if command != "serve" {
			p.AbridgeHelp(command, toFindService...)
		}
	}
	p.AbridgeHelp("heal", append(toFindService, "remedy", "storage.path", "new-journal")...)
}

// settle checks the flags that kingpin cannot.
func (p *program) settle(command, remedy string) error {
	if remedy != autoRemedy {
		if err := p.remedy.UnmarshalText([]byte(remedy)); err != nil {
			return fmt.Errorf("--remedy takes auto, or a remedy: %w", err)
		}
		if p.options.OnlyCycle = p.remedy == config.PauseResume; !p.options.OnlyCycle && command != "heal" {
			return fmt.Errorf("--remedy=%s is for heal. The service takes auto or pause-resume, and remediation.remedies in the config narrows auto", remedy)
		}
	}
	if !regexp.MustCompile(`^[\w.-]{1,64}$`).MatchString(p.options.Installation) {
		return errors.New("--installation takes up to 64 letters, digits, dots, dashes and underscores")
	}
	for flag, text := range map[string]*string{"--web.external-url": &p.externalURL, "--remediator.url": &p.serviceURL} {
		if *text != "" {
			address, err := pinot.ParseAddress(*text)
			if err != nil {
				return fmt.Errorf("%s is not an http or https address without credentials", flag)
			}
			*text = address.String()
		}
	}
	if command != "history" { // it takes a pattern
		p.table = pinot.TableName(p.table)
	}
	p.options.Controllers = p.Controllers()
	if command == "heal" {
		return p.checkHealTarget()
	}
	return nil
}

// service returns a client of the running remediator. A missing key shows when that answers.
func (p *program) service() (api.Client, error) {
	c, err := p.Config()
	if err != nil {
		return api.Client{}, err
	}
	client := api.Client{URL: p.serviceURL}
	if client.Key, err = api.ClientKey(c.Webhook); err != nil {
		return client, err
	}
	if client.URL == "" {
		client.URL = p.listenURL("localhost")
	}
	return client, nil
}

func (p *program) listenURL(anyHost string) string {
	host, port, _ := net.SplitHostPort(p.ListenAddress()) // the listener reports a bad address
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = anyHost
	}
	return "http://" + net.JoinHostPort(host, port)
}
