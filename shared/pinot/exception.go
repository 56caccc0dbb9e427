package pinot

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/redact"
	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

const mostExceptionRunes = 2000

// An Exception is the last error that a server has kept for a consuming segment. The zero value is none.
// Its message may quote records, so only Whole gives it. Printing an Exception gives the class and the place.
type Exception struct {
	class string
	place
	whole     string
	signature string
	blame     Blame
	flaw      flaw
	passage   Passage
}

// String gives the class and the place, which anyone may see.
func (e Exception) String() string { return e.class + e.place.String() }

// Whole gives the messages on one line, the root cause first, with no secret. It is for check, and for readers who have a key.
func (e Exception) Whole() string { return e.whole }

// Blame says what lies behind it.
func (e Exception) Blame() Blame { return e.blame }

// Passage is zero unless a record is to blame, and a change of the config is known to get past it.
func (e Exception) Passage() Passage { return e.passage }

// IsLike reports whether both were thrown in the same place of Pinot's code.
func (e Exception) IsLike(other Exception) bool { return e.signature == other.signature }

// Offset is that of the record, if Pinot has dropped one for the exception.
func (e Exception) Offset() (int64, bool) { return Offset(e.offset).Number() }

// ExceptionOf reads a server's exception. With an error it may still return one, which lacks some of its place.
func (c *Client) ExceptionOf(ctx context.Context, table string, consumer Consumer) (Exception, error) {
	kept, err := c.segmentErrors(ctx, table, consumer.Segment)
	if err != nil {
		return Exception{}, err
	}
	failure := kept[consumer.Server]
	chain := parseStackTrace(failure.StackTrace)
	if len(chain) == 0 {
		return Exception{}, nil
	}
	config, err := c.readTableConfig(ctx, table)
	if err != nil {
		return Exception{}, err
	}
	mayQuoteUnknownSecret := slices.ContainsFunc(config.streams(), hasUnknownSecret) && !aboutRows.MatchString(failure.Message)
	e := Exception{class: publicClass(chain), whole: c.controller.wholeMessage(chain, mayQuoteUnknownSecret)}
	e.signature = signatureOf(failure, chain)
	var columnErr, offsetErr error
	e.index = indexIn(failure.StackTrace)
	e.column, columnErr = c.columnIn(ctx, table, chain)
	e.offset, offsetErr = c.offsetIn(ctx, table, consumer, failure.Message)
	e.blame, e.flaw = blameOf(failure, chain)
	e, passageErr := c.WithPassage(ctx, table, e)
	return e, errors.Join(columnErr, offsetErr, passageErr)
}

// WithPassage gives an exception the way past it that the table's present config has. After an error it is as it was.
func (c *Client) WithPassage(ctx context.Context, table string, e Exception) (Exception, error) {
	if e.flaw == otherFlaw {
		return e, nil
	}
	columns, passage, err := c.passageOf(ctx, table, e.flaw)
	if err != nil {
		return e, err
	}
	e.column = cmp.Or(e.column, columns)
	e.passage = passage
	return e, nil
}

// aboutRows matches how a server introduces the failures of code that never sees the stream's settings.
var aboutRows = regexp.MustCompile(`^(Could not build segment|Caught exception while (transforming|indexing|moving|taring) )`)

func (s *service) wholeMessage(chain []thrown, withoutMessages bool) string {
	var parts []string
	for _, t := range slices.Backward(chain) {
		message := s.withoutSecrets(t.message, mostExceptionRunes)
		if withoutMessages && message != "" {
			message = redact.Mask
		}
		parts = append(parts, strings.TrimSuffix(s.secrets.Hide(t.simpleName())+": "+message, ": "))
	}
	whole := untrusted.Line(strings.Join(parts, "; within "))
	if runes := []rune(whole); len(runes) > mostExceptionRunes {
		return string(runes[:mostExceptionRunes-1]) + "…"
	}
	return whole
}

type segmentError struct {
	Message    string `json:"errorMessage"`
	StackTrace string `json:"stackTrace"`
}

// segmentErrors returns, by server, the last error that it has kept for a consuming segment.
func (c *Client) segmentErrors(ctx context.Context, table, segment string) (map[string]segmentError, error) {
	var reply struct {
		Servers map[string]struct {
			Error segmentError `json:"errorInfo"`
		} `json:"serverState"`
	}
	if err := c.readJSON(ctx, get("segment_debug", "/debug"+segmentPath(table, segment, "")), &reply); err != nil {
		return nil, err
	}
	kept := map[string]segmentError{}
	for server, state := range reply.Servers {
		kept[server] = state.Error
	}
	return kept, nil
}
