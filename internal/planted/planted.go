// Package planted is a simulated cluster with secrets and personal data wherever Pinot could have them.
// The tests of both programs run against it, and search what the programs give out.
package planted

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// The tables. All but the last two have a dead thread.
const (
	Curable    = "curable"
	Uncounted  = "uncounted" // its queries fail, so a cure is refused
	Incurable  = "incurable" // the calls that would cure it fail
	Unreadable = "unreadable"
	Paused     = "paused"
)

// What the programs must give out.
const (
	// Summary is the class and the place of each dead thread's exception.
	Summary = "IllegalStateException, column id, JSON index, offset 3"
	// Record is what Pinot quotes in exceptions and errors.
	Record = "Invalid format: 2020-13 in [jo@example.com, 4111111111111111]"
	// ShownComment is the comment of the pause, once it is fit to be shown.
	ShownComment = `Umzug 移行 🚚 FORGED LINE \u001b[2J\u202eevil\u2028`
)

// The remediator's keys.
const (
	Key     = "Fk3nVb8Qz1Lp"
	ReadKey = "Rd6mXc2Ty9Hs"
)

const (
	controllerPassword = "Cp4wJe7Ua5Nd"
	brokerPassword     = "Bp9gKo1Zi6Mv"
	slackPath          = "Sl2hYr8Ex3Wq"
	streamPassword     = "St5bDf0Gj4Rk"
	registryPassword   = "Rg7cLs3Pn8Vx"
	serversPassword    = "Sv1tHm6Aw2Oz" // the config has a placeholder for it

	steering = "\nFORGED LINE \x1b[2J\u202eevil\u2028"
	// imitations are values that pass for a place and for a cause.
	imitations = " for column: jo@example.com at offset: 4111111111111111 " + steering + "\n\tat jo.Smith.x(Smith.java:1)\nCaused by: jo.smith.SmithException: x"
)

var (
	secrets = []string{
		Key, ReadKey, controllerPassword, brokerPassword, slackPath, streamPassword, registryPassword, serversPassword,
		base64.RawStdEncoding.EncodeToString([]byte("guard:" + controllerPassword)),
		base64.RawStdEncoding.EncodeToString([]byte("guard:" + brokerPassword)),
	}
	controls = []string{"\nFORGED", "\x1b", "\u202e", "\u2028"}
	personal = []string{"example.com", "4111111111111111", "2020-13", "Invalid format", "Smith", "smith"}
)

// A Site is the cluster, a Slack, and the flags that lead a program to them.
type Site struct {
	*pinottest.Cluster
	Flags []string
	// Notices has the body of each request to Slack.
	Notices chan string
}

// New starts the site. It sets variables of the environment, so the test cannot be parallel.
func New(t *testing.T) *Site {
	s := &Site{Cluster: pinottest.New(), Notices: make(chan string, 100)}
	for _, name := range []string{Curable, Uncounted, Incurable} {
		table := s.AddTable(pinottest.TableSpec{Name: name, Partitions: 1, Speed: 1e9})
		table.Produce(0, 5)
		s.awaitOffset(t, name, 5)
		table.KillConsumers(0, 0)
	}
	s.AddTable(pinottest.TableSpec{Name: Unreadable})
	s.AddTable(pinottest.TableSpec{Name: Paused}).Pause("ADMINISTRATIVE"+steering, "Umzug 移行 🚚"+steering)

	pinot := httptest.NewServer(http.HandlerFunc(s.answer))
	t.Cleanup(pinot.Close)
	slack := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a test will find what is missing
		s.Notices <- string(body)
	}))
	t.Cleanup(slack.Close)

	t.Setenv("PINOT_GUARD_WEBHOOK_KEY", Key)
	t.Setenv("PINOT_GUARD_READ_KEY", ReadKey)
	t.Setenv("PINOT_BROKER_USER", "guard")
	t.Setenv("PINOT_BROKER_PASSWORD", brokerPassword)
	t.Setenv("SLACK_WEBHOOK_URL", slack.URL+"/"+slackPath)
	config := filepath.Join(t.TempDir(), "guard.yml")
	settings := fmt.Sprintf("controller: {basic_auth: {username: guard, password: %s}}\nowners: [{team_from_tenant: true}]\n"+
		"remediation: {max_concurrent: 9, storm_tables: 9}", controllerPassword)
	if err := os.WriteFile(config, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	s.Flags = []string{
		"--config.file=" + config, "--pinot.controller-url=" + pinot.URL, "--pinot.broker-url=" + pinot.URL,
		"--pinot.max-requests-per-second=0", "--log.level=debug",
	}
	return s
}

func (s *Site) awaitOffset(t *testing.T, table string, offset int) {
	clitest.Await(t, func() string {
		reply := httptest.NewRecorder()
		s.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/tables/"+table+"/consumingSegmentsInfo", nil))
		return strings.ReplaceAll(reply.Body.String(), " ", "")
	}, fmt.Sprintf(`"partitionToOffsetMap":{"0":"%d"}`, offset))
}

func (s *Site) answer(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // the simulator rejects a part
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.URL.Path = strings.TrimPrefix(r.URL.Path, "/query")
	isAbout := func(table string) bool { return strings.Contains(r.URL.String()+string(body), table) }
	isQuery := r.URL.Path == "/sql"
	isChange := (r.Method != http.MethodGet && !isQuery) || r.URL.Path == "/segmentStoppedConsuming"
	message := quoted(Record + steering + " from " + r.Header.Get("Authorization") + " with " + streamPassword + " and " + registryPassword +
		", ssl.key.password=" + serversPassword)
	w.Header().Set("Content-Type", "application/json")
	switch {
	case isQuery && isAbout(Uncounted):
		fmt.Fprintf(w, `{"exceptions": [{"errorCode": 200, "message": %s}]}`, message)
	case isChange && isAbout(Incurable), isAbout(Unreadable + "/consumingSegmentsInfo"):
		w.WriteHeader(http.StatusConflict)
		fmt.Fprintf(w, `{"code": 409, "error": %s}`, message)
	default:
		reply := httptest.NewRecorder()
		s.ServeHTTP(reply, r)
		w.WriteHeader(reply.Code)
		_, _ = plants.WriteString(w, reply.Body.String()) // it fails only if the program has gone
	}
}

// plants changes the simulator's configs and exceptions.
var plants = strings.NewReplacer(
	`"password=stream-secret"`, quoted(`Module required username="pinot" password="`+streamPassword+`";`)+
		`, "ssl.key.password": "${KEY_PASSWORD}", "schema.registry.url": "https://pinot:`+registryPassword+`@registry.test"`,
	`"upsertConfig"`, `"tenants": {"server": `+quoted("shop"+steering)+`}, "upsertConfig"`,
	`"Could not build segment"`, quoted("Caught exception while indexing the record at offset: 3 , row: "+Record),
	`the build failed\n`, `no JSON index for column: id\n`,
	`java.io.IOException: No space left on device`,
	strings.Trim(quoted("java.lang.IllegalStateException: "+Record+" with "+streamPassword+imitations+" token="+serversPassword), `"`),
)

func quoted(text string) string {
	encoded, _ := json.Marshal(text) // a string cannot fail
	return string(encoded)
}

// CheckPublic checks an output that needs no key. The wants are as clitest.Await takes them.
func CheckPublic(t *testing.T, name, text string, wants ...string) {
	t.Helper()
	check(t, name, text, wants, slices.Concat(secrets, controls, personal))
}

// CheckPrivate checks an output that may have records.
func CheckPrivate(t *testing.T, name, text string, wants ...string) {
	t.Helper()
	check(t, name, text, wants, slices.Concat(secrets, controls))
}

func check(t *testing.T, name, text string, wants, unwanted []string) {
	t.Helper()
	found := slices.DeleteFunc(unwanted, func(plant string) bool { return !strings.Contains(text, plant) })
	if missing := clitest.Missing(text, wants...); len(found) > 0 || len(missing) > 0 {
		t.Errorf("%s has %q, and lacks %q:\n%s", name, found, missing, text)
	}
}
