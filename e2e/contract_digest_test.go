//go:build e2e

package e2e

import (
	"errors"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// The host's name stands in for a text that differs between the replicas.
func testDigests(t *testing.T) {
	t.Parallel()
	date := stack.TextTime{DataType: "STRING", Format: "1:SECONDS:SIMPLE_DATE_FORMAT:yyyy-MM-dd HH:mm:ss", Pattern: "yyyy-MM-dd HH:mm:ss", Zone: "UTC"}
	table := newTable(t, stack.TableSpec{Name: "digests", Partitions: 1, FlushRows: 100, Upsert: "FULL", TextTime: &date})
	must(t, table.Produce(t.Context(), 0, 130))
	awaitSequence(t, table, 1)
	segments := got(table.IdealState(t.Context()))(t).Segments(0)
	finished, consuming := segments[0], segments[1]
	client := realClient(t)

	// has checks a segment's rows, and how many different sums its replicas give.
	has := func(query pinot.DigestQuery, segment string, rows int64, sums int) (failure error) {
		query.Segments = []string{finished, consuming}
		seen := map[uint64]bool{}
		for range 6 {
			digests, err := client.Digests(t.Context(), table.Name, query)
			failure = errors.Join(failure, err, same("rows of "+segment, digests[segment].Rows, rows))
			seen[digests[segment].Sum] = true
		}
		return errors.Join(failure, same("sums of "+segment, len(seen), sums))
	}
	alike := pinot.Columns{Numbers: []string{"id", "amount"}, Texts: []string{"date"}}
	eventually(t, func() error {
		total, err := client.TotalRows(t.Context(), table.Name, []string{finished})
		return errors.Join(
			err,
			same("the total", total, 100),
			has(pinot.DigestQuery{Columns: alike}, finished, 100, 1),
			has(pinot.DigestQuery{Columns: alike}, consuming, 30, 1),
			has(pinot.DigestQuery{Columns: alike, FirstRows: map[string]int64{consuming: 7}}, consuming, 7, 1),
			has(pinot.DigestQuery{Columns: alike, OnlyValid: true}, consuming, stack.Keys, 1),
			has(pinot.DigestQuery{Columns: alike, OnlyValid: true}, finished, 0, 1),
			has(pinot.DigestQuery{Columns: pinot.Columns{Texts: []string{"$hostName"}}}, finished, 100, 2),
		)
	})
	failed, err := client.FailedSegments(t.Context(), table.Name)
	must(t, errors.Join(same("failed segments", len(failed), 0), same("no route for them", errors.Is(err, pinot.ErrNoRoute), !cluster.AtLeast(1, 4))))
}
