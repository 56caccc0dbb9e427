package policy

// mostFailuresInARow points to a cause that no table's repair removes.
const mostFailuresInARow = 3

// widened makes room for one more repair after one has worked, so that the width doubles with each round.
func widened(width, widest int) int { return min(width+1, widest) }

// halved is the width after a repair has failed.
func halved(width int) int { return max(width/2, 1) }

// A Pace says how many repairs of one heal --all may run at once. The zero value is that of its start.
type Pace struct {
	width          int
	failuresInARow int
}

// Width is 1 at first.
func (p Pace) Width() int { return max(p.width, 1) }

// Worked takes a repair that has worked.
func (p *Pace) Worked(widest int) { *p = Pace{width: widened(p.Width(), widest)} }

// Failed takes a repair that has failed.
func (p *Pace) Failed() { *p = Pace{width: halved(p.width), failuresInARow: p.failuresInARow + 1} }

// GivesUp reports whether no more repairs should start.
func (p Pace) GivesUp() bool { return p.failuresInARow >= mostFailuresInARow }
