package pinottest

// A RowSpan is the rows that were made of some records: one of each record whose offset is a multiple of KeepOneIn.
type RowSpan struct {
	Span
	KeepOneIn int64
}

// Served says which rows a query can get of a partition.
type Served struct {
	// Committed has the rows of the finished segments.
	Committed []RowSpan
	// Replicas has, by server, those of the consuming segment to which the broker routes queries.
	Replicas map[int]RoutedReplica
	// KeepOneIn is the filter that a new consumer would have.
	KeepOneIn int64
}

// A RoutedReplica has no rows while its consumer is about to start.
type RoutedReplica struct {
	Rows []RowSpan
	// Live means that it would read a record that came now.
	Live bool
	// Frozen means that it has a consumer whose thread is held up, and has not ended.
	Frozen bool
}

// Served returns which rows a query can get of a partition.
func (t *Table) Served(partition int) (served Served) {
	t.change(func() {
		p := t.partition(partition)
		served = Served{Replicas: map[int]RoutedReplica{}, KeepOneIn: t.keepOneIn}
		for sequence := range p.sequence + 1 {
			served.Committed = append(served.Committed, p.committed[sequence].rowSpans()...)
		}
		for server, r := range p.replicas {
			outOfRouting := p.sealed || r.offline || r.failed || r.unassigned || !t.cluster.servers[server].live()
			if !outOfRouting {
				served.Replicas[server] = t.routedReplica(p, server)
			}
		}
	})
	return served
}

func (t *Table) routedReplica(p *partition, server int) RoutedReplica {
	c := p.replica(server).consumer
	if c == nil {
		return RoutedReplica{Live: !t.blocked[server]}
	}
	live := t.running(p, server) != nil
	return RoutedReplica{Rows: c.held.rowSpans(), Live: live, Frozen: !live && !c.dead}
}

func (h holding) rowSpans() []RowSpan {
	var spans []RowSpan
	for _, s := range h {
		spans = append(spans, RowSpan{s.log.span(s.from, s.to), s.shape.keepOneIn})
	}
	return spans
}
