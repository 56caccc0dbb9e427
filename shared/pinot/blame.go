package pinot

import (
	"regexp"
	"slices"
	"strings"
)

// A Blame says what lies behind an exception, as far as the exception itself shows.
type Blame int

// The blames.
const (
	BlameUnknown Blame = iota
	// BlameMachine is for the disk, the memory or an interrupt. Two servers can fail alike from those.
	BlameMachine
	// BlameRecord is for a value that a segment's build cannot take. It fails on every server, each time.
	BlameRecord
)

// A flaw is a kind of value that is known to stop a build.
type flaw int

const (
	otherFlaw flaw = iota
	invalidJSON
	notAPoint
	invalidTime
	vectorTooLong
)

// flaws are known by the method that throws, and by the class of what it throws.
var flaws = []struct {
	flaw   flaw
	method string
	class  *regexp.Regexp
}{
	{invalidJSON, "BaseJsonIndexCreator.add(", regexp.MustCompile(`^com\.fasterxml\.jackson\.|ColumnJsonParserException$`)},
	{notAPoint, "BaseH3IndexCreator.add(", regexp.MustCompile(`IllegalStateException$`)},
	{invalidTime, "Creator.writeMetadata(", regexp.MustCompile(`(IllegalArgument|IllegalFieldValue|NumberFormat)Exception$`)},
	{vectorTooLong, "HnswVectorIndexCreator.add(", regexp.MustCompile(`ArrayIndexOutOfBoundsException$`)},
}

var (
	ofMachine  = regexp.MustCompile(`^java\.(io|nio\.file|nio\.channels)\.|(OutOfMemory|Internal)Error$|InterruptedException$`)
	noFolder   = regexp.MustCompile(`(?i)^(cannot|failed to|could not) (create|make) .{0,20}dir`)
	indexesRow = regexp.MustCompile(`\.index(Single|Multi)ValueRow\(`)
)

const buildFailed = "Could not build segment"

func blameOf(failure segmentError, chain []thrown) (Blame, flaw) {
	hasClass := func(class *regexp.Regexp) bool {
		return slices.ContainsFunc(chain, func(t thrown) bool { return class.MatchString(t.class) })
	}
	isOfBuild := failure.Message == buildFailed
	for _, known := range flaws {
		if isOfBuild && strings.Contains(failure.StackTrace, known.method) && hasClass(known.class) {
			return BlameRecord, known.flaw
		}
	}
	outgrewBuffer := strings.HasSuffix(chain[0].class, "BufferOverflowException")
	switch {
	case hasClass(ofMachine), noFolder.MatchString(chain[0].message):
		return BlameMachine, otherFlaw
	case isOfBuild && indexesRow.MatchString(failure.StackTrace) && !outgrewBuffer:
		return BlameRecord, otherFlaw
	}
	return BlameUnknown, otherFlaw
}

var firstFrame = regexp.MustCompile(`\n\tat \S+`)

// signatureOf is the same for two failures in the same place of Pinot's code.
func signatureOf(failure segmentError, chain []thrown) string {
	return chain[0].class + firstFrame.FindString(failure.StackTrace)
}
