package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// Names lists the first few of some names, and counts the rest.
func Names(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Short writes a duration for people: 1h5m, not 1h5m0.031s.
func Short(d time.Duration) string {
	if d >= time.Second {
		d = d.Round(time.Second)
	}
	return model.Duration(d).String()
}
