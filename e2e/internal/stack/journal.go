package stack

import "path/filepath"

// JournalPath is the file of the remediator's journal.
func (g *Guard) JournalPath() string { return filepath.Join(g.dir, "data", "journal.db") }
