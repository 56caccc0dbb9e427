package cli

import (
	"bytes"
	"errors"
	"io"
	"sync/atomic"
	"time"
)

// writePatience is how long a write may take once the program is stopping.
const writePatience = time.Second

var errNotRead = errors.New("nothing reads the program's output")

// An impatientWriter gives up on a full pipe once the program is stopping. A line of the log must not keep a pause from being lifted.
type impatientWriter struct {
	to       io.Writer
	stopping <-chan struct{}
	gaveUp   atomic.Bool
}

func (w *impatientWriter) Write(text []byte) (int, error) {
	if len(text) == 0 {
		return 0, nil
	}
	if w.gaveUp.Load() {
		return 0, errNotRead
	}
	var written int
	ended := make(chan error, 1)
	go func(text []byte) {
		var err error
		written, err = w.to.Write(text)
		ended <- err
	}(bytes.Clone(text)) // the write may outlast this call
	select {
	case err := <-ended:
		return written, err
	case <-w.stopping:
	}
	select {
	case err := <-ended:
		return written, err
	case <-time.After(writePatience):
		w.gaveUp.Store(true)
		return 0, errNotRead
	}
}
