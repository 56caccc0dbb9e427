package journal

import (
	"regexp"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

// beforeReply matches the words after which earlier releases put Pinot's text, with no marks. A 401 or a 403 had none.
var beforeReply = regexp.MustCompile(`(answered (400|40[4-9]|4[1-9]\d|5\d\d)|failed with code -?\d+): `)

// quoteOldReplies keeps what an earlier release has stored out of the notices about an incident that goes on.
func (i *Incident) quoteOldReplies() {
	i.Detail = withReplyQuoted(i.Detail)
	for index := range i.Attempts {
		i.Attempts[index].Detail = withReplyQuoted(i.Attempts[index].Detail)
	}
}

// Nothing shows where the reply ends, so the quotation takes the rest.
func withReplyQuoted(detail string) string {
	found := beforeReply.FindStringIndex(detail)
	if found == nil || strings.Contains(detail, ": "+untrusted.OpeningMark) {
		return detail
	}
	return detail[:found[1]] + untrusted.Quote(detail[found[1]:])
}
