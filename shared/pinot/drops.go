package pinot

// These say whether the config explains a segment with fewer rows than records. A yes turns the check for lost
// records off, so they name only what does drop rows. An upsert does not: a row that is replaced stays in its
// segment, and our counts include it. Offsets that hold no record are another matter, which Stream.ReadCommitted is about.

// DropsRecords reports whether by the config some records become no row, whatever upsert or dedup do.
func (c TableConfig) DropsRecords() bool { return c.Filters || c.Rollup || c.DropsMismatched }

// DropsWhileConsuming reports whether by the config some records become no row of a consuming segment.
func (c TableConfig) DropsWhileConsuming() bool {
	return c.DropsRecords() || c.Dedup || c.DropsOutOfOrder
}

// DropsByCommit reports whether by the config some records have no row in a segment that has been committed.
func (c TableConfig) DropsByCommit() bool { return c.DropsWhileConsuming() || c.CompactsAtCommit }
