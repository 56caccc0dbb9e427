package observe

import (
	"context"
	"errors"
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A sampler counts the copies that the replicas of a table's segments hold.
type sampler struct {
	client *pinot.Client
	table  string
	// mayLack are the replicas whose absence is no failure. They have no copy. missing gets those that a query has found absent.
	mayLack, missing []pinot.Replica
}

// copies returns, by segment, the different answers to a query that is sent often enough to reach every replica. The column may be empty.
func (s *sampler) copies(ctx context.Context, segments []pinot.Segment, column pinot.TimeColumn, perReplica int) (map[string][]pinot.Copy, error) {
	query := pinot.CopyQuery{Column: column}
	queries := 1
	for _, segment := range segments {
		query.Segments = append(query.Segments, segment.Name)
		if replicas := len(segment.Replicas); replicas > 1 {
			queries = max(queries, perReplica*replicas)
		}
	}
	slices.Sort(query.Segments)
	samples := map[string][]pinot.Copy{}
	for range queries {
		copies, err := s.client.Copies(ctx, s.table, query)
		if err != nil && !s.excuse(err) {
			return nil, err
		}
		for segment, found := range copies {
			if !slices.Contains(samples[segment], found) {
				samples[segment] = append(samples[segment], found)
			}
		}
	}
	return samples, nil
}

func (s *sampler) excuse(err error) bool {
	absent, isAbsence := errors.AsType[*pinot.MissingError](err)
	unexpected := func(replica pinot.Replica) bool { return !slices.Contains(s.mayLack, replica) }
	if !isAbsence || slices.ContainsFunc(absent.Replicas, unexpected) {
		return false
	}
	s.missing = append(s.missing, absent.Replicas...)
	return true
}
