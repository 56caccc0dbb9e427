package pinot

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Shape is what decides, in a table's config and schema, which rows a record becomes.
type Shape struct {
	// Fingerprint changes with any setting that is not known to leave the rows alone.
	Fingerprint string
	// Unrepeatable names a function that may give another result when a record is read again. It is empty if there is none.
	Unrepeatable string
	// Schema is the schema's name.
	Schema string
	// SteadyColumns are some whose values are the same at every reading of a record, and can be selected after a commit too.
	SteadyColumns []string
	// Summed has those of them that a Digest can add up.
	Summed Columns
	// Sorted means that a commit puts the rows in another order.
	Sorted bool
	// QueriesPerSecond is the table's quota, or 0.
	QueriesPerSecond float64
}

// Shape reads the table's config and its schema.
func (c *Client) Shape(ctx context.Context, table string) (Shape, error) {
	var reply struct {
		Realtime json.RawMessage `json:"REALTIME"`
	}
	if err := c.readJSON(ctx, tableConfigRequest(table), &reply); err != nil {
		return Shape{}, err
	}
	var schema json.RawMessage
	if err := c.readJSON(ctx, get("schema", tablePath(table, "/schema")), &schema); err != nil {
		return Shape{}, err
	}
	shape, err := parseShape(reply.Realtime, schema)
	if err != nil {
		return Shape{}, fmt.Errorf("the config or the schema of %s is not Pinot's JSON: %s", table, c.controller.clip(err.Error()))
	}
	return shape, nil
}

func parseShape(configText, schemaText json.RawMessage) (Shape, error) {
	var config shapeJSON
	if err := json.Unmarshal(configText, &config); err != nil {
		return Shape{}, err
	}
	var schema schemaJSON
	if err := json.Unmarshal(schemaText, &schema); err != nil {
		return Shape{}, err
	}
	fingerprint, err := fingerprintOf(configText, schemaText)
	shape := Shape{
		Fingerprint:  fingerprint,
		Unrepeatable: config.unrepeatable(schema),
		Schema:       schema.Name,
		Sorted:       len(config.Index.Sorted) > 0 || slices.ContainsFunc(config.Fields, fieldConfigJSON.sorts),
	}
	for _, field := range config.steadyFields(schema, shape.Unrepeatable != "") {
		shape.SteadyColumns = append(shape.SteadyColumns, field.Name)
		switch field.DataType {
		case "INT", "LONG", "FLOAT", "DOUBLE":
			shape.Summed.Numbers = append(shape.Summed.Numbers, field.Name)
		case "STRING":
			shape.Summed.Texts = append(shape.Summed.Texts, field.Name)
		}
	}
	shape.QueriesPerSecond, _ = strconv.ParseFloat(config.Quota.PerSecond, 64) // Pinot has checked it
	return shape, err
}

type shapeJSON struct {
	Segments struct {
		TimeColumn string `json:"timeColumnName"`
	} `json:"segmentsConfig"`
	Index struct {
		Rollup bool     `json:"aggregateMetrics"`
		Sorted []string `json:"sortedColumn"`
	} `json:"tableIndexConfig"`
	Fields    []fieldConfigJSON `json:"fieldConfigList"`
	Ingestion rowSettingsJSON   `json:"ingestionConfig"`
	Quota     struct {
		PerSecond string `json:"maxQueriesPerSecond"`
	} `json:"quota"`
}

type fieldConfigJSON struct {
	Name       string            `json:"name"`
	IndexTypes []string          `json:"indexTypes"`
	Properties map[string]string `json:"properties"`
	Indexes    struct {
		Forward struct {
			Disabled bool `json:"disabled"`
		} `json:"forward"`
	} `json:"indexes"`
}

func (f fieldConfigJSON) sorts() bool { return slices.Contains(f.IndexTypes, "SORTED") }

// keepsNoValues reports whether the column can only be searched, once its segment has been committed.
func (f fieldConfigJSON) keepsNoValues() bool {
	isOn := func(property string) bool { return strings.EqualFold(f.Properties[property], "true") }
	return f.Indexes.Forward.Disabled || isOn("forwardIndexDisabled") || isOn("noRawDataForTextIndex")
}

type schemaJSON struct {
	Name       string          `json:"schemaName"`
	Dimensions []fieldSpecJSON `json:"dimensionFieldSpecs"`
	Metrics    []fieldSpecJSON `json:"metricFieldSpecs"`
	Times      []fieldSpecJSON `json:"dateTimeFieldSpecs"`
}

type fieldSpecJSON struct {
	Name        string `json:"name"`
	DataType    string `json:"dataType"`
	SingleValue *bool  `json:"singleValueField"`
	Function    string `json:"transformFunction"`
	Virtual     string `json:"virtualColumnProvider"`
}

var plainTypes = []string{"INT", "LONG", "FLOAT", "DOUBLE", "BOOLEAN", "TIMESTAMP", "STRING"}

func (f fieldSpecJSON) isPlain() bool {
	isSingle := f.SingleValue == nil || *f.SingleValue
	return isSingle && f.Virtual == "" && slices.Contains(plainTypes, f.DataType)
}

func (j shapeJSON) unrepeatable(schema schemaJSON) string {
	if len(j.Ingestion.Enrichments) > 0 {
		return "enrichmentConfigs"
	}
	expressions := []string{j.Ingestion.Filter.Function}
	for _, transform := range j.Ingestion.Transforms {
		expressions = append(expressions, transform.Function)
	}
	for _, aggregation := range j.Ingestion.Aggregations {
		expressions = append(expressions, aggregation.Function)
	}
	for _, field := range slices.Concat(schema.Dimensions, schema.Metrics, schema.Times) {
		expressions = append(expressions, field.Function)
	}
	return firstUnknownFunction(expressions)
}

// steadyFields leaves out the time column, as Pinot fills that from its clock when a record has no time.
// The metrics of a rollup go on changing while records come.
func (j shapeJSON) steadyFields(schema schemaJSON, derivedMayDiffer bool) []fieldSpecJSON {
	const mostColumns = 16
	fields := slices.Concat(schema.Dimensions, schema.Times)
	if rollsUp := j.Index.Rollup || len(j.Ingestion.Aggregations) > 0; !rollsUp {
		fields = slices.Concat(schema.Metrics, fields)
	}
	var steady []fieldSpecJSON
	for _, field := range fields {
		isDerived := field.Function != "" || slices.ContainsFunc(j.Ingestion.Transforms, func(t transformJSON) bool { return t.Column == field.Name })
		isHidden := slices.ContainsFunc(j.Fields, func(f fieldConfigJSON) bool { return f.Name == field.Name && f.keepsNoValues() })
		mayDiffer := field.Name == j.Segments.TimeColumn || (isDerived && derivedMayDiffer)
		if field.isPlain() && !isHidden && !mayDiffer {
			steady = append(steady, field)
		}
	}
	return steady[:min(len(steady), mostColumns)]
}

// The fingerprint takes every ingestion setting and every stream setting but these, so one that we do not know counts.
var (
	harmlessIngestion = []string{"streamIngestionConfig", "batchIngestionConfig", "retryOnSegmentBuildPrecheckFailure", "ingestionExceptionLogRateLimitPerMin"}
	harmlessInStream  = regexp.MustCompile(`^(realtime\.segment\.|pinot\.guard|sasl\.|ssl\.|security\.protocol$|max\.poll\.|fetch\.|max\.partition\.fetch\.bytes$)|\.timeout\.millis$|\.rate\.limit$`)
)

// shapingJSON is the part of a config that the fingerprint takes.
type shapingJSON struct {
	Segments struct {
		TimeColumn string `json:"timeColumnName"`
	} `json:"segmentsConfig"`
	Index struct {
		Rollup       bool `json:"aggregateMetrics"`
		NullHandling bool `json:"nullHandlingEnabled"`
	} `json:"tableIndexConfig"`
	Ingestion map[string]json.RawMessage `json:"ingestionConfig"`
	Upsert    json.RawMessage            `json:"upsertConfig"`
	Dedup     json.RawMessage            `json:"dedupConfig"`
}

func fingerprintOf(configText, schemaText json.RawMessage) (string, error) {
	var whole tableConfigJSON
	if err := json.Unmarshal(configText, &whole); err != nil {
		return "", err
	}
	shaping := struct {
		Config  shapingJSON
		Streams []streamSettings
		Schema  json.RawMessage
	}{Schema: schemaText}
	if err := json.Unmarshal(configText, &shaping.Config); err != nil {
		return "", err
	}
	for _, key := range harmlessIngestion {
		delete(shaping.Config.Ingestion, key)
	}
	for _, settings := range whole.streams() {
		if !parseStream(settings).Backfill {
			maps.DeleteFunc(settings, func(key, _ string) bool { return harmlessInStream.MatchString(key) })
			shaping.Streams = append(shaping.Streams, settings)
		}
	}
	text, err := json.Marshal(shaping)
	if err != nil {
		return "", err
	}
	canonical := jsontext.Value(text)
	err = canonical.Format(jsontext.ReorderRawObjects(true))
	return fmt.Sprintf("%x", sha256.Sum256(canonical)), err
}
