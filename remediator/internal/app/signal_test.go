package app

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
)

func TestEveryCommandEndsOnTheFirstSignal(t *testing.T) {
	const cutShort = 128 + int(syscall.SIGINT)
	s := newSite(t)
	hangs := map[string]clitest.Hang{}
	for _, command := range []string{
		"heal orders", "heal --all", "status", "history", "hold", "release", "ack orders",
		"freshness setup orders", "freshness skip orders", "freshness gaps", "freshness backfill orders 1 --yes", "freshness dismiss orders 1 --yes",
	} {
		address, reached := clitest.SilentServer(t)
		args := append(strings.Fields(command), s.config, "--remediator.url="+address)
		hangs[command+", the service"] = clitest.Hang{Args: args, Reached: reached, Codes: []int{1}}
	}
	for _, command := range []string{"serve", "--config.check", "status"} {
		path, reached := clitest.SilentFile(t)
		args := []string{command, "--config.file=" + path, s.flags[1], "--web.listen-address=127.0.0.1:0"}
		hangs[command+", the config file"] = clitest.Hang{Args: args, Reached: reached, Codes: []int{cutShort}}
	}
	address, reached := clitest.SilentServer(t)
	args := []string{s.config, "--pinot.controller-url=" + address, "--pinot.timeout=1h", "--storage.path=" + t.TempDir(), "--web.listen-address=127.0.0.1:0"}
	hangs["serve, Pinot"] = clitest.Hang{Args: args, Reached: reached, Codes: []int{0}}
	clitest.EndOnFirstSignal(t, syscall.SIGINT, hangs)
}

func TestASignalEndsAPrompt(t *testing.T) {
	s := newSite(t).serve(gatesOpen...)
	s.orders.TakeOffline(0)
	keyboard, unused, err := os.Pipe()
	s.must(err)
	defer keyboard.Close()
	defer unused.Close()
	heal := s.process(nil, "heal", "orders", "--remediator.url="+s.URL)
	heal.Stdin = keyboard
	clitest.Await(t, heal.start().printed, "Go ahead?")
	s.must(heal.Process.Signal(syscall.SIGINT))
	heal.exits(2, "Nothing was changed")
}

func TestAProgramThatIsLiftingItsPauseSaysSo(t *testing.T) {
	s := newSite(t)
	s.orders.TakeOffline(0)
	resuming := s.holdCall(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "resumeConsumption") })
	service := s.process(nil, slices.Concat(gatesOpen, []string{"--remedy=pause-resume", "--web.listen-address=127.0.0.1:0"})...).start()
	_, address, _ := strings.Cut(clitest.Await(t, service.printed, "Listening on"), `"Listening on" address=`)
	s.URL = "http://" + strings.Fields(address)[0]
	s.alert("orders")
	service.awaitCheckpoint(resuming)
	s.must(service.Process.Signal(syscall.SIGTERM))
	clitest.Await(t, service.printed, "stopping, but first making sure that orders is not left with a pause of ours")
	resuming.pass()
	service.exits(0)
	if s.paused() {
		t.Error("the table is still paused")
	}
}

func TestTheGatesTakeValues(t *testing.T) {
	for flags, want := range map[string]string{
		"--auto-remediate=true --dry-run=false":    "Live: both gates are open",
		"--auto-remediate=false --dry-run=false":   "Dry run",
		"--auto-remediate=true --no-dry-run=false": "Dry run",
	} {
		t.Run(flags, func(t *testing.T) {
			clitest.Await(t, newSite(t).serve(strings.Fields(flags)...).Log.String, want)
		})
	}
}
