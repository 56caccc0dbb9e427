package pinot

import (
	"regexp"
	"slices"
)

// rowSettingsJSON is the part of an ingestionConfig that decides which rows a record becomes.
type rowSettingsJSON struct {
	Filter struct {
		Function string `json:"filterFunction"`
	} `json:"filterConfig"`
	Aggregations []struct {
		Function string `json:"aggregationFunction"`
	} `json:"aggregationConfigs"`
	Enrichments  []struct{} `json:"enrichmentConfigs"`
	ComplexTypes struct {
		Unnest []string `json:"fieldsToUnnest"`
	} `json:"complexTypeConfig"`
	Transforms []transformJSON `json:"transformConfigs"`
}

type transformJSON struct {
	Column   string `json:"columnName"`
	Function string `json:"transformFunction"`
}

func (j rowSettingsJSON) splitsRecords() bool {
	makesSeveral := func(t transformJSON) bool { return t.Column == "$MULTIPLE_RECORDS_KEY$" }
	return len(j.ComplexTypes.Unnest) > 0 || slices.ContainsFunc(j.Transforms, makesSeveral)
}

var readsClock = regexp.MustCompile(`(?i)\b(now|ago|currentTimeMillis)\s*\(`)

func (j rowSettingsJSON) takesFromClock(column string) bool {
	return slices.ContainsFunc(j.Transforms, func(t transformJSON) bool {
		return t.Column == column && readsClock.MatchString(t.Function)
	})
}
