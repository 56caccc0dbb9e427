package pinottest

// RestoreSegment puts back a segment that DeleteSegment removed, with all the records between its offsets.
func (t *Table) RestoreSegment(partition, sequence int) {
	t.change(func() {
		p := t.partition(partition)
		older := p.older[sequence]
		delete(p.deleted, sequence)
		p.committed[sequence] = holding{{older.start, older.end, p.log, t.shapeNow()}}
	})
}
