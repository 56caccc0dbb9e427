// Package command writes the command lines that advice names, each whole and ready to paste into a shell.
package command

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	exporter   = "pinot-exporter"
	remediator = "pinot-remediator"
)

// A Flag is one flag, with its value.
type Flag string

// The flags that have no value.
const (
	AcceptLoss       Flag = "--accept-loss"
	ServersRestarted Flag = "--servers-restarted"
	Kafka            Flag = "--kafka.enabled"
	Deep             Flag = "--deep"
)

// Partition keeps heal to one partition.
func Partition(id int) Flag { return Flag("--partition=" + strconv.Itoa(id)) }

// Remedy keeps heal to one remedy.
func Remedy[Name ~string](remedy Name) Flag { return Flag("--remedy=" + remedy) }

// From is the offset at which a backfill starts.
func From(offset string) Flag { return Flag("--from=" + offset) }

// Topic names the backfill topic of a setup.
func Topic(name string) Flag { return Flag("--topic=" + name) }

// Check takes the controller's address, as the exporter has no default for it.
func Check(table, controller string, flags ...Flag) string {
	return line(exporter+" check", slices.Concat(at(controller), flags), table)
}

// Audit takes the controller's address, as the exporter has no default for it.
func Audit(table, controller string, flags ...Flag) string {
	return line(exporter+" audit", slices.Concat(at(controller), flags), table)
}

func at(controller string) []Flag { return []Flag{Flag("--pinot.controller-url=" + controller)} }

// Heal repairs a table.
func Heal(table string, flags ...Flag) string { return line(remediator+" heal", flags, table) }

// HealDespiteHold is Heal for the owner of the table's hold.
func HealDespiteHold(table, owner string) string {
	return Heal(table, "--despite-hold", Flag("--by="+owner))
}

// Recover gets dropped records back.
func Recover(table string) string { return line(remediator+" recover", nil, table) }

// Explain shows a table's settings and forecasts.
func Explain(table string) string { return line(remediator+" explain", nil, table) }

// Release ends the holds of some tables, or with "" those of all.
func Release(tables string) string {
	if tables == "" {
		return remediator + " release"
	}
	return line(remediator+" release", nil, tables)
}

// Ack ends a table's brakes and stops.
func Ack(table string) string { return line(remediator+" ack", nil, table) }

// Setup gives a table its backfill stream.
func Setup(table string, flags ...Flag) string {
	return line(remediator+" freshness setup", flags, table)
}

// Gaps lists a table's gaps.
func Gaps(table string) string { return line(remediator+" freshness gaps", nil, table) }

// Backfill has a gap copied.
func Backfill(table string, gap int, flags ...Flag) string {
	return line(remediator+" freshness backfill", flags, table, strconv.Itoa(gap))
}

// Dismiss gives a gap up.
func Dismiss(table string, gap int) string {
	return line(remediator+" freshness dismiss", nil, table, strconv.Itoa(gap))
}

func line(command string, flags []Flag, table string, more ...string) string {
	var options []string
	for _, flag := range flags {
		options = append(options, string(flag))
	}
	arguments := append([]string{table}, more...)
	looksLikeFlag := strings.HasPrefix(table, "-")
	if looksLikeFlag {
		return command + " " + Join(slices.Concat(options, []string{"--"}, arguments)...)
	}
	return command + " " + Join(slices.Concat(arguments, options)...)
}

var plainWord = regexp.MustCompile(`^[\w.=:/-]+$`)

// Join quotes each word that a shell would not take as it is. A table's name may be anything that an alert held.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
