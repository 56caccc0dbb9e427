package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// AcceptedLosses are the missing offsets that a person knows of, and wants no alert for.
type AcceptedLosses []AcceptedLoss

// An AcceptedLoss is one range of a partition.
type AcceptedLoss struct {
	Table     string   `yaml:"table"`
	Partition *int     `yaml:"partition"`
	Offsets   *Offsets `yaml:"offsets"`
}

func (l *AcceptedLoss) validate() error {
	if strings.TrimSpace(l.Table) == "" || l.Partition == nil || l.Offsets == nil {
		return errors.New("needs table, partition and offsets, such as {table: orders, partition: 0, offsets: 1000 to 1999}")
	}
	return nil
}

// For returns the accepted offsets of one partition.
func (a AcceptedLosses) For(table string, partition int) []Offsets {
	var ranges []Offsets
	for _, loss := range a {
		if OneTable(pinot.TableName(loss.Table)).Match(table) && *loss.Partition == partition {
			ranges = append(ranges, *loss.Offsets)
		}
	}
	return ranges
}

// Offsets are those from First to Last, both included.
type Offsets struct{ First, Last int64 }

var offsetsPattern = regexp.MustCompile(`^(\d+)(?:\s*(?:to|-)\s*(\d+))?$`)

// UnmarshalText takes a range as the alert gives it, or one offset.
func (o *Offsets) UnmarshalText(text []byte) error {
	match := offsetsPattern.FindStringSubmatch(strings.TrimSpace(string(text)))
	if match == nil {
		return fmt.Errorf("%q is not a range; write its first and last offset in plain digits, such as 1000 to 1999", text)
	}
	if match[2] == "" {
		match[2] = match[1]
	}
	first, firstErr := strconv.ParseUint(match[1], 10, 62)
	last, lastErr := strconv.ParseUint(match[2], 10, 62)
	switch {
	case firstErr != nil || lastErr != nil:
		return fmt.Errorf("%q has a number that is too large for an offset", text)
	case last < first:
		return fmt.Errorf("%q ends before it starts", text)
	}
	*o = Offsets{First: int64(first), Last: int64(last)}
	return nil
}
