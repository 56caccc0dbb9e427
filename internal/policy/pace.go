package policy

// mostFailuresInARow points to a cause that no table's repair removes.
const mostFailuresInARow = 3

// A Pace says how many repairs of one heal --all may run at once. The zero value is that of its start.
type Pace struct {
	extra          int // beyond one
	failuresInARow int
}

// Width is 1 at first.
func (p Pace) Width() int { return 1 + p.extra }

// Worked makes room for one more repair, so that the width doubles with each round.
func (p *Pace) Worked(widest int) {
	p.failuresInARow = 0
	p.extra = min(p.extra+1, widest-1)
}

// Failed halves the width.
func (p *Pace) Failed() {
	p.failuresInARow++
	p.extra = max(p.Width()/2, 1) - 1
}

// GivesUp reports whether no more repairs should start.
func (p Pace) GivesUp() bool { return p.failuresInARow >= mostFailuresInARow }
