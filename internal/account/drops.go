package account

const (
	// A share is of the last so many counts,
	countsPerWindow = 2
	// or of more, until they span this many offsets.
	leastWindow = 100
	// A drop is over once so many counts in a row have found no new offset.
	mostIdleCounts = 3
)

// A DropWindow finds the share of a partition's recent offsets that became no row. Rows and offsets are read at
// different moments, and from different replicas. So it gives the least share that the readings allow.
type DropWindow struct {
	// excused counts the offsets that are accounted for, other than by the open segment's rows.
	excused int64
	marks   []mark // oldest first
	// idleCounts is how many counts in a row found no new offset.
	idleCounts int
}

// A mark says that no more than some offset had been read, when so many offsets were accounted for.
type mark struct{ offset, accounted int64 }

// Excuse accounts for some offsets: by the rows of a segment that has been committed, or because they held no record.
func (w *DropWindow) Excuse(offsets int64) { w.excused += offsets }

// Mark notes a count of the open segment's rows. offset is that of the replica furthest ahead, read after the count.
func (w *DropWindow) Mark(offset, rows int64) {
	if last := len(w.marks) - 1; last >= 0 && offset <= w.marks[last].offset {
		w.idleCounts++
		return
	}
	w.idleCounts = 0
	w.marks = append(w.marks, mark{offset, w.excused + rows})
	for len(w.marks) > countsPerWindow && offset-w.marks[1].offset >= leastWindow {
		w.marks = w.marks[1:]
	}
}

// MarkStart starts a window that is empty, at the start of a segment.
func (w *DropWindow) MarkStart(offset int64) {
	if len(w.marks) == 0 {
		w.Mark(offset, 0)
	}
}

// From is the offset at which the window starts, or 0.
func (w *DropWindow) From() int64 {
	if len(w.marks) == 0 {
		return 0
	}
	return w.marks[0].offset
}

// Share takes the open segment's rows, and the offset of the replica furthest behind, read before they were counted.
// It is 0 if too few offsets have been read, or none for a whole window.
func (w *DropWindow) Share(offset, rows int64) float64 {
	recent := w.Recent(offset, rows)
	if recent.Offsets < leastWindow {
		return 0
	}
	return min(1, max(0, float64(recent.Offsets-recent.Rows)/float64(recent.Offsets)))
}

// Recent takes what Share does, and returns what the window's offsets have become.
func (w *DropWindow) Recent(offset, rows int64) Yield {
	if len(w.marks) == 0 || w.hasIdled(offset) {
		return Yield{}
	}
	first := w.marks[0]
	return Yield{Rows: w.excused + rows - first.accounted, Offsets: offset - first.offset}
}

func (w *DropWindow) hasIdled(offset int64) bool {
	return w.idleCounts >= mostIdleCounts && offset <= w.marks[len(w.marks)-1].offset
}
