package cli

import (
	"time"

	"github.com/prometheus/common/model"
)

// Short writes a duration for people: 1h5m, not 1h5m0.031s.
func Short(d time.Duration) string {
	if d >= time.Second {
		d = d.Round(time.Second)
	}
	return model.Duration(d).String()
}
