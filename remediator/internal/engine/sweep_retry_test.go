package engine_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func TestSweepReadsAgain(t *testing.T) {
	run(t, "a failed read does not leave our pause on until the next sweep", busy, func(w *world) {
		w.cluster.AddTable(spec{Name: "carts"})
		w.Pause(pinot.ReasonAdministrative, pausenote.Note{Installation: "test", Token: "T", Deadline: time.Now()}.String())
		failsUntil := time.Now().Add(5 * time.Second)
		var otherReads atomic.Int32
		w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/carts/pauseStatus") {
				otherReads.Add(1)
			}
			if strings.HasSuffix(r.URL.Path, "/orders/pauseStatus") && time.Now().Before(failsUntil) {
				return replyOf(http.StatusInternalServerError), nil
			}
			return deliver(), nil
		})
		w.restart()
		w.wait(time.Minute).running()
		if reads := otherReads.Load(); reads != 1 {
			w.Errorf("a table that could be read was read %d times", reads)
		}
	})
}
