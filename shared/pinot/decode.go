package pinot

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits on what a streamed reply may make us hold. No real table comes near them.
const (
	maxValueBytes = 1 << 20
	maxReplicas   = 50_000 // of one table's newest segments
)

// A limitError says which limit a reply is over.
type limitError string

func (e limitError) Error() string { return string(e) }

var (
	errValueTooLarge   = limitError(fmt.Sprintf("%d MiB for one value", maxValueBytes>>20))
	errTooManyReplicas = limitError(fmt.Sprintf("%d replicas", maxReplicas))
)

// readStream is for the replies that grow with a table. It holds one value at a time.
func (c *Client) readStream(ctx context.Context, r request, decode func(*jsontext.Decoder) error) error {
	return c.readBody(ctx, c.controller, r, func(body io.Reader) error {
		decoder := newStreamDecoder(body)
		if err := decode(decoder); err != nil {
			return err
		}
		idleDecoders.Put(decoder)
		return nil
	})
}

// A new decoder grows its buffer from 64 bytes, and has yet to learn the strings that every reply repeats.
var idleDecoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// To find duplicate names, the decoder would keep every segment's. It replaces invalid UTF-8, as encoding/json does.
func newStreamDecoder(body io.Reader) *jsontext.Decoder {
	decoder := idleDecoders.Get().(*jsontext.Decoder)
	decoder.Reset(&valueLimiter{body: body, decoder: decoder}, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return decoder
}

// A valueLimiter stops a decoder from buffering without end.
type valueLimiter struct {
	body    io.Reader
	decoder *jsontext.Decoder
	read    int64
}

func (l *valueLimiter) Read(p []byte) (int, error) {
	room := l.decoder.InputOffset() + maxValueBytes - l.read
	if room <= 0 {
		return 0, errValueTooLarge
	}
	n, err := l.body.Read(p[:min(int64(len(p)), room)])
	l.read += int64(n)
	return n, err
}

// unbroken keeps a name from making a line of its own. Its other controls stay until it is shown, since Pinot knows the thing by them.
func unbroken(name string) string { return strings.ReplaceAll(name, "\n", " ") }

// eachKey walks an object, or null. visit must read the key's value.
func eachKey(d *jsontext.Decoder, visit func(key string) error) error {
	return each(d, '{', '}', func() error {
		key, err := d.ReadToken()
		if err != nil {
			return err
		}
		return visit(unbroken(key.String()))
	})
}

// atKey walks an object, or null, and skips all but one key.
func atKey(d *jsontext.Decoder, wanted string, visit func() error) error {
	return eachKey(d, func(key string) error {
		if key != wanted {
			return d.SkipValue()
		}
		return visit()
	})
}

// each walks an object or a list, or null. visit must read one entry.
func each(d *jsontext.Decoder, begin, end jsontext.Kind, visit func() error) error {
	token, err := d.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	}
	if token.Kind() != begin {
		return fmt.Errorf("found %.40q where %s should be", token.String(), begin)
	}
	for d.PeekKind() != end { // a failure to peek comes back from the next read
		if err := visit(); err != nil {
			return err
		}
	}
	_, err = d.ReadToken()
	return err
}
