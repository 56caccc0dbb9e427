package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// parse returns the values that differ from their defaults, or the error.
func parse(args ...string) string {
	a := New("program", "", ":0", IO{Out: io.Discard, Err: io.Discard})
	a.Command("serve", "").Default()
	dismiss := a.Command("gaps", "").Command("dismiss", "")
	auto := a.Flag("auto", "").Bool()
	dryRun := a.Flag("dry-run", "").Default("true").Bool()
	shard := a.Flag("shard", "").Uint()
	yes := dismiss.Flag("yes", "").Short('y').Bool()
	by := dismiss.Flag("by", "").String()
	limit := dismiss.Flag("limit", "").Int()
	from := dismiss.Flag("from", "").Int64()
	table := dismiss.Arg("table", "").String()
	gap := dismiss.Arg("gap", "").Int()
	if _, err := a.Parse(args); err != nil {
		return strings.TrimSuffix(err.Error(), " (try --help)")
	}
	all := fmt.Sprintf("auto=%t live=%t kafka=%t yes=%t shard=%d limit=%d from=%d by=%s table=%s gap=%d rate=%v",
		*auto, !*dryRun, a.kafka, *yes, *shard, *limit, *from, *by, *table, *gap, a.maxRequests)
	var changed []string
	for field := range strings.FieldsSeq(all) {
		if _, value, _ := strings.Cut(field, "="); value != "" && value != "false" && value != "0" && field != "rate=50" {
			changed = append(changed, strings.TrimSuffix(field, "=true"))
		}
	}
	return strings.Join(changed, " ")
}

func wantParsed(t *testing.T, cases map[string]string) {
	t.Helper()
	for line, want := range cases {
		if got := parse(strings.Fields(line)...); got != want {
			t.Errorf("%s: have %q, want %q", line, got, want)
		}
	}
}

func TestASwitchTakesAValue(t *testing.T) {
	wantParsed(t, map[string]string{
		"--auto --no-dry-run":                    "auto live",
		"--auto=true --dry-run=false":            "auto live",
		"--auto=false --dry-run=true":            "",
		"--auto=True --dry-run=FALSE":            "auto live",
		"--auto=yes --dry-run=no":                "auto live",
		"--auto=1 --dry-run=0":                   "auto live",
		"--auto=off --dry-run=on":                "",
		"--no-auto=true --no-dry-run=true":       "live",
		"--no-dry-run=false":                     "",
		"--kafka.enabled=true gaps dismiss":      "kafka",
		"gaps dismiss --kafka.enabled=true a":    "kafka table=a",
		"gaps dismiss --yes=false":               "",
		"gaps dismiss -y=false":                  "",
		"gaps dismiss -y=true a":                 "yes table=a",
		"gaps dismiss a --yes 1":                 "yes table=a gap=1",
		"gaps dismiss no --yes":                  "yes table=no",
		"gaps dismiss --yes -- no":               "yes table=no",
		"gaps dismiss -- --yes=true":             "table=--yes",
		"gaps dismiss --by=--yes=true":           "by=--yes",
		"gaps dismiss --by @alice --auto=true a": "auto by=@alice table=a",
	})
}

func TestASwitchThatIsUnclearIsAnError(t *testing.T) {
	wantParsed(t, map[string]string{
		"--auto=":                  `--auto takes true or false, not ""`,
		"--dry-run=":               `--dry-run takes true or false, not ""`,
		"--no-dry-run=":            `--no-dry-run takes true or false, not ""`,
		"--auto=${LIVE}":           `--auto takes true or false, not "${LIVE}"`,
		"--no-auto=false":          "--no-auto=false can be read in two ways: write --auto=true or --auto=false",
		"--auto false":             "--auto takes its value after an equals sign: write --auto=false",
		"--no-dry-run False":       "--no-dry-run takes its value after an equals sign: write --no-dry-run=False",
		"gaps dismiss -y no":       "-y takes its value after an equals sign: write -y=no",
		"--dry-run --dry-run=no":   "flag 'dry-run' cannot be repeated",
		"--yes=true":               "unknown long flag '--yes'",
		"gaps dismiss --by --auto": "expected argument for flag '--by'",
	})
}

func TestAFileOfArgumentsIsReadAsTheCommandLineIs(t *testing.T) {
	plain, endless := filepath.Join(t.TempDir(), "plain"), filepath.Join(t.TempDir(), "endless")
	for path, text := range map[string]string{plain: "--auto=false\n--dry-run=false\n", endless: "@" + endless} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	wantParsed(t, map[string]string{"gaps dismiss @" + plain + " a": "live table=a", "@" + endless: "@" + endless + " is given twice"})
}

func TestANumberIsReadAsItIsMeantOrRefused(t *testing.T) {
	const whole = " takes a whole number in digits, such as 3 or 50000, not "
	wantParsed(t, map[string]string{
		"gaps dismiss --limit 7 --from=9007199254740993 a 2": "limit=7 from=9007199254740993 table=a gap=2",
		"gaps dismiss --from=010 --shard=08":                 "shard=8 from=10",
		"gaps dismiss --from=1.5e+06 --limit=50_000":         "limit=50000 from=1500000",
		"--pinot.max-requests-per-second=2.5":                "rate=2.5",

		"gaps dismiss --from=50k":                  "--from" + whole + `"50k"`,
		"gaps dismiss --from=50,000":               "--from" + whole + `"50,000"`,
		"gaps dismiss --from=99999999999999999999": "--from" + whole + `"99999999999999999999"`,
		"gaps dismiss --limit=50.000":              "--limit" + whole + `"50.000"`,
		"gaps dismiss --limit=1.25e+01":            "--limit" + whole + `"1.25e+01"`,
		"gaps dismiss --limit=":                    "--limit" + whole + `""`,
		"gaps dismiss a 1.5":                       "<gap>" + whole + `"1.5"`,
		"--shard=-1":                               `--shard takes a whole number of 0 or more in digits, such as 3 or 1500, not "-1"`,
		"--pinot.max-requests-per-second=2,5":      `--pinot.max-requests-per-second takes a number in digits, such as 50 or 2.5, not "2,5"`,
		"--pinot.max-requests-per-second=NaN":      `--pinot.max-requests-per-second takes a number in digits, such as 50 or 2.5, not "NaN"`,
	})
}
