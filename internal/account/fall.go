package account

// A Yield is how many rows some offsets have become.
type Yield struct{ Rows, Offsets int64 }

// fewestExpected keeps chance out of a fall: with so many rows expected, a fifth of them or fewer come less than once in a million times.
const fewestExpected = 30

// FallFrom is the share of the usual rows that are lacking. It is 0 if too few were to be expected.
func (y Yield) FallFrom(usual Yield) float64 {
	if usual.Offsets <= 0 || usual.Rows < fewestExpected {
		return 0
	}
	expected := float64(y.Offsets) * float64(usual.Rows) / float64(usual.Offsets)
	if expected < fewestExpected {
		return 0
	}
	return min(1, max(0, 1-float64(y.Rows)/expected))
}

// Yield is zero for a segment whose rows say nothing of its records.
func (s Segment) Yield() Yield {
	if s.Uncounted || s.Unplaced || len(s.Jumps) > 0 {
		return Yield{}
	}
	return Yield{Rows: s.Rows, Offsets: s.Size()}
}
