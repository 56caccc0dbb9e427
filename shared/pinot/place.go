package pinot

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

// A place says where an exception arose. A record's value can imitate any of Pinot's words,
// so a message only chooses among the things that the table is known to have. An empty field is unknown.
type place struct{ column, index, offset string }

func (p place) String() string {
	var text string
	if p.column != "" {
		text += ", column " + p.column
	}
	if p.index != "" {
		text += ", " + p.index
	}
	if p.offset != "" {
		text += ", offset " + p.offset
	}
	return text
}

var columnMention = regexp.MustCompile(`(?i)\bcolumn(?::\s*|\s+)['"]?([^\s,;:'"()\[\]]+)`)

// columnIn returns a column of the schema. Pinot names it at the end of a message, after any value.
func (c *Client) columnIn(ctx context.Context, table string, chain []thrown) (string, error) {
	var mentioned []string
	for _, t := range chain {
		for _, match := range slices.Backward(columnMention.FindAllStringSubmatch(t.message, -1)) {
			mentioned = append(mentioned, strings.TrimSuffix(match[1], "."))
		}
	}
	if len(mentioned) == 0 {
		return "", nil
	}
	var schema struct {
		schemaJSON
		Complex []fieldSpecJSON `json:"complexFieldSpecs"`
	}
	if err := c.readJSON(ctx, get("schema", tablePath(table, "/schema")), &schema); err != nil {
		return "", err
	}
	fields := slices.Concat(schema.Dimensions, schema.Metrics, schema.Times, schema.Complex)
	for _, name := range mentioned {
		if slices.ContainsFunc(fields, func(f fieldSpecJSON) bool { return f.Name == name }) {
			return untrusted.Line(name), nil
		}
	}
	return "", nil
}

// indexes are known by Pinot's words for them, or by the names of their classes. The forward index and the dictionary
// come last, since the code of the others uses them.
var indexes = []struct {
	name string
	sign *regexp.Regexp
}{
	{"star-tree index", regexp.MustCompile(`\.startree\.|(?i:\bstar-tree)`)},
	{"JSON index", regexp.MustCompile(`JsonIndex|(?i:\bjson index)`)},
	{"text index", regexp.MustCompile(`TextIndex|(?i:\b(text|lucene) index)`)},
	{"FST index", regexp.MustCompile(`FSTIndex|FST index`)},
	{"H3 index", regexp.MustCompile(`H3Index|H3 index`)},
	{"vector index", regexp.MustCompile(`VectorIndex|(?i:\b(vector|hnsw) index)`)},
	{"range index", regexp.MustCompile(`RangeIndex|(?i:\brange index)`)},
	{"inverted index", regexp.MustCompile(`InvertedIndex|(?i:\binverted index)`)},
	{"Bloom filter", regexp.MustCompile(`BloomFilter|(?i:\bbloom filter)`)},
	{"forward index", regexp.MustCompile(`(Forward|Fwd|Raw)Index|(?i:\bforward index)`)},
	{"dictionary", regexp.MustCompile(`DictionaryCreator|MutableDictionary`)},
}

func indexIn(stackTrace string) string {
	for _, index := range indexes {
		if index.sign.MatchString(stackTrace) {
			return index.name
		}
	}
	return ""
}

// recordOffset matches the words that a server puts before the record.
var recordOffset = regexp.MustCompile(`^Caught exception while \w+ the record at offset: (\d+) `)

// offsetIn returns an offset that the consumer can have come to in its segment. A live one's last error may be newer than its report.
func (c *Client) offsetIn(ctx context.Context, table string, consumer Consumer, message string) (string, error) {
	match := recordOffset.FindStringSubmatch(message)
	if match == nil {
		return "", nil
	}
	offset, isNumber := Offset(match[1]).Number()
	reached, isKnown := consumer.Offset.Number()
	if !isNumber || !isKnown || (consumer.Dead && offset > reached) {
		return "", nil
	}
	segment, err := c.SegmentMetadata(ctx, table, consumer.Segment)
	if err != nil {
		return "", err
	}
	if start, isKnown := segment.Start.Number(); !isKnown || offset < start {
		return "", nil
	}
	return strconv.FormatInt(offset, 10), nil
}
