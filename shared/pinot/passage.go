package pinot

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

// A Passage is the change to a table's config that lets Pinot build a segment with a bad record in it. The zero value is none.
type Passage struct {
	// Setting says the change in words.
	Setting string `json:"setting"`
	// Patch is a JSON Patch. It is empty if the config has the setting already, or if only a person can make it.
	Patch string `json:"patch,omitempty"`
	// Effect says what becomes of such records.
	Effect string `json:"effect"`
	// DropsRows means that they become no row.
	DropsRows bool `json:"drops_rows,omitempty"`
	// IsSet means that the config has the setting already. A consumer keeps the config with which it started.
	IsSet bool `json:"is_set,omitempty"`
}

// Change makes a passage that has a patch.
func (p Passage) Change(table string) Change { return patchConfig(table, p.Patch) }

// passageOf returns the columns in which a flaw may lie, and the way past it. Older releases accept the same settings, and ignore some of them.
func (c *Client) passageOf(ctx context.Context, table string, f flaw) (columns string, _ Passage, _ error) {
	var reply struct {
		Settings indexSettingsJSON `json:"REALTIME"`
	}
	if err := c.readJSON(ctx, tableConfigRequest(table), &reply); err != nil {
		return "", Passage{}, err
	}
	columns = untrusted.Line(strings.Join(reply.Settings.columnsOf(f), " or "))
	isKnownToWork, err := c.IsAtLeast15(ctx, table)
	if !isKnownToWork || columns == "" {
		return columns, Passage{}, err
	}
	return columns, reply.Settings.passageOf(f), nil
}

// indexSettingsJSON is the part of a table's config that decides whether a build takes a value.
type indexSettingsJSON struct {
	Segments struct {
		TimeColumnName string `json:"timeColumnName"`
	} `json:"segmentsConfig"`
	Fields []indexedColumnJSON `json:"fieldConfigList"`
	Index  struct {
		JSONColumns []string                 `json:"jsonIndexColumns"`
		JSONIndexes map[string]jsonIndexJSON `json:"jsonIndexConfigs"`
	} `json:"tableIndexConfig"`
	Ingestion *struct {
		rowSettingsJSON
		ContinuesOnError bool `json:"continueOnError"`
	} `json:"ingestionConfig"`
}

// indexedColumnJSON has the two ways in which a column's entry names its indexes.
type indexedColumnJSON struct {
	Name       string            `json:"name"`
	Type       string            `json:"indexType"`
	Types      []string          `json:"indexTypes"`
	Properties map[string]string `json:"properties"`
	Indexes    map[string]*struct {
		jsonIndexJSON
		Dimension json.Number `json:"vectorDimension"`
	} `json:"indexes"`
}

type jsonIndexJSON struct {
	Skips json.RawMessage `json:"skipInvalidJson"`
}

// Under indexes, Pinot keeps the value as it was written, which may be as a text.
func (j jsonIndexJSON) skipsInvalid() bool { return strings.Trim(string(j.Skips), `"`) == "true" }

func (f indexedColumnJSON) has(index string) bool {
	isIt := func(name string) bool { return strings.EqualFold(name, index) }
	return f.Indexes[index] != nil || isIt(f.Type) || slices.ContainsFunc(f.Types, isIt)
}

func (j indexSettingsJSON) columnsWith(index string) (columns []string) {
	for _, field := range j.Fields {
		if field.has(index) {
			columns = append(columns, field.Name)
		}
	}
	return columns
}

// columnsOf returns the columns in which a flaw may lie. Pinot's exceptions do not name one.
func (j indexSettingsJSON) columnsOf(f flaw) (columns []string) {
	switch f {
	case invalidJSON:
		columns = slices.Concat(j.columnsWith("json"), j.Index.JSONColumns, slices.Collect(maps.Keys(j.Index.JSONIndexes)))
	case notAPoint:
		columns = j.columnsWith("h3")
	case vectorTooLong:
		columns = j.columnsWith("vector")
	case invalidTime:
		columns = []string{j.Segments.TimeColumnName}
	case otherFlaw:
	}
	return slices.Compact(slices.Sorted(slices.Values(columns)))
}

func (j indexSettingsJSON) passageOf(f flaw) Passage {
	switch f {
	case invalidJSON:
		return j.skipInvalidJSON()
	case notAPoint:
		return j.continueOnError("Such a row is kept, and the H3 index leaves it out.")
	case invalidTime:
		return j.continueOnError("Such a row is kept with its value, so a query that converts the column may fail. Its segment counts as covering 1971 to the time of its commit.")
	case vectorTooLong:
		return j.filterLongVectors()
	case otherFlaw:
	}
	return Passage{}
}

func (j indexSettingsJSON) skipInvalidJSON() Passage {
	const skips = `{"skipInvalidJson":true}`
	var edits []edit
	// A column has its settings in one of two places. Pinot ignores the plain list beside the map, and refuses a column that is in both places.
	inMap := map[string]json.RawMessage{}
	for _, column := range j.columnsOf(invalidJSON) {
		i := slices.IndexFunc(j.Fields, func(f indexedColumnJSON) bool { return f.Name == column && f.Indexes["json"] != nil })
		settings, isInMap := j.Index.JSONIndexes[column]
		path := "/tableIndexConfig/jsonIndexConfigs/" + pointerEscapes.Replace(column)
		switch {
		case i >= 0 && j.Fields[i].Indexes["json"].skipsInvalid(), settings.skipsInvalid():
		case i >= 0:
			field := fmt.Sprint("/fieldConfigList/", i)
			edits = append(edits, edit{Op: "test", Path: field + "/name", Value: jsonOf(column)}, turnOn(field+"/indexes/json/skipInvalidJson"))
		case isInMap:
			edits = append(edits, turnOn(path+"/skipInvalidJson"))
		case j.Index.JSONIndexes == nil:
			inMap[column] = []byte(skips)
		default:
			edits = append(edits, edit{Op: "add", Path: path, Value: []byte(skips)})
		}
	}
	if len(inMap) > 0 {
		edits = append(edits, edit{Op: "add", Path: "/tableIndexConfig/jsonIndexConfigs", Value: jsonOf(inMap)})
	}
	return Passage{
		Setting: "set skipInvalidJson on the JSON index",
		Patch:   patchOf(edits...),
		Effect:  "Such a row is kept with its text, and the JSON index leaves that value out.",
		IsSet:   len(edits) == 0,
	}
}

func (j indexSettingsJSON) continueOnError(effect string) Passage {
	p := Passage{
		Setting: "set continueOnError in ingestionConfig",
		Effect:  effect + " The setting covers every column: a value that cannot be converted or transformed then becomes the column's default, where its record was dropped before.",
		IsSet:   j.Ingestion != nil && j.Ingestion.ContinuesOnError,
	}
	if !p.IsSet {
		p.Patch = j.patchOfIngestion(turnOn("/ingestionConfig/continueOnError"))
	}
	return p
}

// No setting lets the vector index pass over a row.
func (j indexSettingsJSON) filterLongVectors() Passage {
	var conditions []string
	for _, field := range j.Fields {
		written := field.Properties["vectorDimension"]
		if settings := field.Indexes["vector"]; settings != nil {
			written = cmp.Or(settings.Dimension.String(), written)
		}
		if dimension, err := strconv.Atoi(written); err == nil && field.has("vector") {
			conditions = append(conditions, fmt.Sprintf("arrayLength(%s) > %d", quote(field.Name), dimension))
		}
	}
	if len(conditions) == 0 {
		return Passage{}
	}
	filter := strings.Join(conditions, " OR ")
	p := Passage{
		Setting:   "have filterFunction drop the records for which " + untrusted.Line(filter),
		Effect:    "Such a record becomes no row. With a filter, the alerts see other dropped records only once they are many.",
		DropsRows: true,
		IsSet:     j.Ingestion != nil && strings.Contains(j.Ingestion.Filter.Function, filter),
	}
	if hasFilter := j.Ingestion != nil && j.Ingestion.Filter.Function != ""; !hasFilter {
		value := jsonOf(map[string]string{"filterFunction": filter})
		p.Patch = j.patchOfIngestion(edit{Op: "add", Path: "/ingestionConfig/filterConfig", Value: value})
	}
	return p
}

func (j indexSettingsJSON) patchOfIngestion(e edit) string {
	if j.Ingestion == nil {
		return patchOf(edit{Op: "add", Path: "/ingestionConfig", Value: []byte(`{}`)}, e)
	}
	return patchOf(e)
}

func turnOn(path string) edit { return edit{Op: "add", Path: path, Value: []byte("true")} }
