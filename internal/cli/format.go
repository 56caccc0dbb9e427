package cli

import (
	"fmt"
	"strconv"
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

// Numbers writes each of some numbers.
func Numbers(numbers []int) []string {
	texts := make([]string, len(numbers))
	for i, n := range numbers {
		texts[i] = strconv.Itoa(n)
	}
	return texts
}

// Count writes a number and its noun: 1 table, 2 tables.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Short writes a duration for people: 1h5m, not 1h5m0.031s.
func Short(d time.Duration) string {
	if d >= time.Second {
		d = d.Round(time.Second)
	}
	return model.Duration(d).String()
}
