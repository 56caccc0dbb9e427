// Package cli is what the two programs' command lines have in common: flags, logging, config reload and the listener.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/promslog"
	promslogflag "github.com/prometheus/common/promslog/flag"
	"github.com/prometheus/common/version"
	"github.com/prometheus/exporter-toolkit/web"
	"github.com/prometheus/exporter-toolkit/web/kingpinflag"
	"golang.org/x/term"

	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// IO is a program's standard streams.
type IO struct {
	In       io.Reader
	Out, Err io.Writer
}

// An Exit ends the program with that code. Err, if any, is printed.
type Exit struct {
	Code int
	Err  error
}

func (e Exit) Error() string {
	if e.Err == nil {
		return fmt.Sprintf("exit code %d", e.Code)
	}
	return e.Err.Error()
}

// Main runs a program until it ends or is told to stop, and exits.
func Main(name string, run func(context.Context, []string, IO) error) {
	s := newStopper(name, os.Stderr)
	s.catchSignals()
	os.Exit(s.run(func(ctx context.Context) error {
		return run(ctx, os.Args[1:], IO{os.Stdin, os.Stdout, s.stderr})
	}))
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream io.Writer) bool {
	if wrapped, ok := stream.(*impatientWriter); ok {
		stream = wrapped.to
	}
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// An App is a command line with the flags that both programs have.
type App struct {
	*kingpin.Application
	IO          IO
	ConfigCheck bool
	// MistypedExit is the exit code for a command that does not exist. It is 3 by default, as to a script 1 and 2 may be verdicts on Pinot.
	MistypedExit int

	flagsInHelp map[string][]string // by command
	controllers []*url.URL
	broker      []*url.URL
	filter      tableFilter
	timeout     time.Duration
	maxRequests float64
	kafka       bool
	configFile  string
	web         *web.FlagConfig
	log         promslog.Config
}

// New returns the command line of a program.
func New(name, help, listenAddress string, streams IO) *App {
	a := &App{Application: kingpin.New(name, help), IO: streams, log: promslog.Config{Style: promslog.GoKitStyle, Writer: streams.Err}}
	a.UsageWriter(streams.Out).ErrorWriter(streams.Err).Version(version.Print(name)).HelpFlag.Short('h')
	a.MistypedExit = 3
	a.setUpHelp()
	a.Flag("pinot.controller-url", "Address of a Pinot controller. Repeat it for failover.").PlaceHolder("URL").SetValue(addresses(&a.controllers))
	a.Flag("pinot.broker-url", "Address of a Pinot broker. By default, queries go through the controller.").PlaceHolder("URL").SetValue(addresses(&a.broker))
	a.addTableFlags()
	a.Flag("pinot.max-requests-per-second", "Cap on requests to Pinot; 0 is none.").Default("50").Float64Var(&a.maxRequests)
	Duration(a.Flag("pinot.timeout", "Limit on one request to Pinot."), pinot.DefaultTimeout, &a.timeout)
	a.Flag("kafka.enabled", "Also read offsets and record times from the tables' Kafka brokers.").BoolVar(&a.kafka)
	a.Flag("config.file", "Optional config file, read again on SIGHUP and when it changes.").PlaceHolder("FILE").StringVar(&a.configFile)
	a.Flag("config.check", "Check the config file and the files that it names, then exit.").BoolVar(&a.ConfigCheck)
	a.web = kingpinflag.AddFlags(a.Application, listenAddress)
	promslogflag.AddFlags(a.Application, &a.log)
	return a
}

// Parse reads the arguments and returns the subcommand. After --help or --version it returns Exit{0}.
func (a *App) Parse(args []string) (command string, err error) {
	// Kingpin goes on parsing if its terminate function returns.
	a.Terminate(func(code int) { panic(Exit{Code: code}) })
	defer func() {
		if r := recover(); r != nil {
			exit, ok := r.(Exit)
			if !ok {
				panic(r)
			}
			err = exit
		}
	}()
	a.checkNumbers()
	if args, err = a.respell(args); err != nil {
		return "", err
	}
	if command, err = a.Application.Parse(args); err != nil {
		if text, isMistyped := a.mistypedCommand(args); isMistyped {
			return "", Exit{Code: a.MistypedExit, Err: errors.New(text)}
		}
		return "", fmt.Errorf("%w (try --help)", err)
	}
	switch {
	case len(a.broker) > 1:
		return "", errors.New("--pinot.broker-url takes one address")
	case a.maxRequests < 0:
		return "", errors.New("--pinot.max-requests-per-second must be 0 or more")
	}
	return command, nil
}

// ListenAddress is the first address that the program listens on.
func (a *App) ListenAddress() string { return (*a.web.WebListenAddresses)[0] }

// Controllers returns the controllers' addresses.
func (a *App) Controllers() []string {
	var all []string
	for _, address := range a.controllers {
		all = append(all, address.String())
	}
	return all
}

// UsesKafka reports whether the flag or the config turns Kafka access on.
func (a *App) UsesKafka(c *config.Config) bool { return a.kafka || c.Kafka.Enabled }

// Quieten leaves only errors in the log, unless more than the default was asked for. It is for commands that print their own progress.
func (a *App) Quieten() {
	if a.log.Level.String() == "info" {
		_ = a.log.Level.Set("error") // a valid level
	}
}

// A value is a flag that a function sets.
type value struct {
	set        func(string) error
	repeatable bool
}

func (v value) Set(text string) error { return v.set(text) }
func (v value) String() string        { return "" }
func (v value) IsCumulative() bool    { return v.repeatable }

func addresses(into *[]*url.URL) value {
	return value{func(list string) error {
		for text := range strings.SplitSeq(list, ",") {
			address, err := pinot.ParseAddress(text)
			if err != nil {
				return fmt.Errorf("a Pinot address: %w", err)
			}
			*into = append(*into, address)
		}
		return nil
	}, true}
}

// Duration makes a flag take a duration above zero, and say what is wrong with anything else.
func Duration(flag *kingpin.FlagClause, initial time.Duration, into *time.Duration) {
	OptionalDuration(flag.Default(Short(initial)), into)
}

// OptionalDuration is like Duration, for a flag that has no default.
func OptionalDuration(flag *kingpin.FlagClause, into *time.Duration) {
	flag.SetValue(value{set: func(text string) (err error) {
		if *into, err = config.ParseDuration(text); err == nil && *into <= 0 {
			err = errors.New("must be more than 0")
		}
		if err != nil {
			return fmt.Errorf("--%s: %w", flag.Model().Name, err)
		}
		return nil
	}})
}
