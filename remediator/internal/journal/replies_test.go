package journal

import (
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

func TestAReplyThatAnEarlierReleaseStoredIsAQuotation(t *testing.T) {
	const incident = `{"id": 7, "table": "orders", "outcome": "refused", "refusal": "evidence_incomplete", "detail": "the query failed with code 200: jo@example.com",
		"attempts": [{"outcome": "failed", "detail": "the controller answered 500: jo@example.com"}]}`
	j, err := Open(byHand(t, "1", []byte("{}"), []byte(incident), []byte("{}")))
	must(t, err)
	defer j.Close()
	state, err := j.Load()
	must(t, err)
	want := "The last repair failed. the controller answered 500: [withheld] Since then: Refused (evidence_incomplete). the query failed with code 200: [withheld]"
	if have := untrusted.Public(state.Incidents[0].Account()); have != want {
		t.Error(have)
	}
	for _, detail := range []string{"the controller answered 500: ⟦x⟧. Try again.", "the controller answered 403: check the credentials"} {
		if have := withReplyQuoted(detail); have != detail {
			t.Errorf("%q became %q", detail, have)
		}
	}
}
