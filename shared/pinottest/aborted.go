package pinottest

import "strconv"

// abortedReach is the fetch size that gets past the transaction of AbortLargeTransaction.
const abortedReach = 4 << 20

// AbortLargeTransaction adds 3 MB of aborted records. Only a consumer that was started with a larger fetch size passes them.
func (t *Table) AbortLargeTransaction(partition int) {
	const records = 3000
	t.change(func() {
		p := t.partition(partition)
		p.aborted = Span{p.log.end, p.log.end + records}
		p.log.holes = append(p.log.holes, p.aborted)
		p.log.end += records
	})
}

func (t *Table) fetchesFar() bool {
	if t.streams == nil {
		return false
	}
	bytes, _ := strconv.Atoi(t.streams[0]["max.partition.fetch.bytes"])
	return bytes >= abortedReach
}

// pastAborted returns how far a consumer gets that would read up to next.
func (p *partition) pastAborted(c *consumer, next int64) int64 {
	if c.fetchesFar || c.position >= p.aborted.To {
		return next
	}
	return min(next, p.aborted.From)
}

func (p *partition) reachFrom(offset int64) int {
	if p.aborted.From <= offset && offset < p.aborted.To {
		return abortedReach
	}
	return 0
}
