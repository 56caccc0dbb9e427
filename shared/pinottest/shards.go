package pinottest

// SplitShard closes a Kinesis shard, and seals its last segment. Its two children have no segment until a validation.
func (t *Table) SplitShard(partition int) {
	t.Seal(partition)
	t.change(func() { t.partition(partition).closed = true })
	t.AddPartition()
	t.AddPartition()
}
