package observe

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// The broker picks the replica for each query, and may prefer one. So a census asks until each has answered, up to this often.
const mostQueriesPerReplica = 6

// A census puts questions to every replica of some segments of a table.
type census struct {
	sampler
	look  *facts.Look
	shape pinot.Shape
	asked bool
}

func newCensus(client *pinot.Client, look *facts.Look, shape pinot.Shape) *census {
	return &census{sampler: sampler{client: client, table: look.Table, mayLack: look.Dropped}, look: look, shape: shape}
}

// count fills in the query's segments.
func (c *census) count(ctx context.Context, segments []pinot.Segment, query pinot.CopyQuery) (map[string]facts.Census, error) {
	found := map[string]facts.Census{}
	query.ByHost = true
	reach, err := c.askEveryReplica(ctx, segments, func(names []string) (map[string]string, error) {
		query.Segments = names
		copies, err := c.client.Copies(ctx, c.table, query)
		hosts := map[string]string{}
		for name, answer := range copies {
			hosts[name] = answer.Host
			if known := found[name].Copies; !slices.Contains(known, answer) {
				found[name] = facts.Census{Copies: append(known, answer)}
			}
		}
		return hosts, err
	})
	for name := range reach {
		found[name] = facts.Census{Copies: found[name].Copies, Reach: reach[name]}
	}
	return found, err
}

// sample adds, to what count has found, the rows at some positions of each segment.
func (c *census) sample(ctx context.Context, found map[string]facts.Census, segments []pinot.Segment, columns []string, positions map[string][]int64) error {
	const segmentsAtOnce = 10
	segments = slices.DeleteFunc(slices.Clone(segments), func(s pinot.Segment) bool { return len(positions[s.Name]) == 0 })
	for some := range slices.Chunk(segments, segmentsAtOnce) {
		reach, err := c.askEveryReplica(ctx, some, func(names []string) (map[string]string, error) {
			query := pinot.SampleQuery{Segments: names, Columns: columns}
			for _, name := range names {
				query.Positions = append(query.Positions, positions[name]...)
			}
			samples, err := c.client.Samples(ctx, c.table, query)
			hosts := map[string]string{}
			for name, answer := range samples {
				hosts[name] = answer.Host
				segment := found[name]
				segment.Samples = append(segment.Samples, answer)
				found[name] = segment
			}
			return hosts, err
		})
		if err != nil {
			return err
		}
		for name := range reach {
			segment := found[name]
			segment.Unseen = max(segment.Unseen, reach[name].Unseen)
			found[name] = segment
		}
	}
	return nil
}

// askEveryReplica calls ask with the segments that have a replica yet to answer. ask returns, by segment, the host that did.
func (c *census) askEveryReplica(ctx context.Context, segments []pinot.Segment, ask func(names []string) (map[string]string, error)) (map[string]facts.Reach, error) {
	rolls := map[string]*roll{}
	for _, segment := range segments {
		rolls[segment.Name] = rollOf(c.look, segment)
	}
	for {
		pending := slices.DeleteFunc(slices.Sorted(maps.Keys(rolls)), func(name string) bool { return rolls[name].isOver() })
		if len(pending) == 0 {
			break
		}
		if !c.awaitQuota(ctx) {
			return nil, ctx.Err()
		}
		hosts, err := ask(pending)
		if err != nil && !c.excuse(err) {
			return nil, err
		}
		for _, name := range pending {
			rolls[name].queries++
			if host, answered := hosts[name]; answered {
				rolls[name].heard[host] = true
			}
		}
	}
	reach := map[string]facts.Reach{}
	for name, roll := range rolls {
		reach[name] = roll.reach()
	}
	return reach, nil
}

// awaitQuota leaves half of the table's quota to its users.
func (c *census) awaitQuota(ctx context.Context) bool {
	isFirst := !c.asked
	c.asked = true
	if isFirst || c.shape.QueriesPerSecond <= 0 {
		return true
	}
	return sleep.For(ctx, time.Duration(2*float64(time.Second)/c.shape.QueriesPerSecond))
}

// A roll has the servers that serve a segment, and the hosts that have answered. A replica with no rows answers with no host.
type roll struct {
	servers []string
	// knownEmpty counts the servers that say themselves that they hold no row.
	knownEmpty int
	heard      map[string]bool
	queries    int
}

func rollOf(l *facts.Look, segment pinot.Segment) *roll {
	r := &roll{heard: map[string]bool{}}
	for server := range segment.Replicas {
		if l.Serves(server, segment) {
			r.servers = append(r.servers, server)
		}
	}
	for _, consumer := range l.Consumers.List {
		if consumer.Segment == segment.Name && slices.Contains(r.servers, consumer.Server) && l.HasNoRow(consumer) {
			r.knownEmpty++
		}
	}
	return r
}

func (r *roll) answered() int {
	if r.heard[""] {
		return len(r.heard) - 1 + max(1, r.knownEmpty)
	}
	return len(r.heard)
}

func (r *roll) isOver() bool {
	allAnswered := r.queries > 0 && r.answered() >= len(r.servers)
	return allAnswered || r.queries >= mostQueriesPerReplica*max(1, len(r.servers))
}

func (r *roll) reach() facts.Reach {
	hosts := map[string]bool{}
	for _, server := range r.servers {
		hosts[facts.HostOf(server)] = true
	}
	unseen := max(0, len(hosts)-r.answered())
	return facts.Reach{Unseen: unseen, LookAlike: unseen == 0 && r.answered() < len(r.servers)}
}
