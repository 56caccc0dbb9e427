package pinot

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"
)

// A TimeColumn is a table's event-time column.
type TimeColumn struct {
	Name string
	// Unit is the time that a value of 1 stands for. It is 0 for dates written as text, which have no maximum in SQL.
	Unit time.Duration
	// Format is the schema's own, and is set only if there is no Unit. Pinot can convert such a value.
	Format string
}

// TimeOf takes a value of the column as JSON. It gives zero for one that is no number, and if the column has no Unit.
func (c TimeColumn) TimeOf(value []byte) time.Time { return parseTime(value, c.Unit) }

var timeUnits = map[string]time.Duration{
	"NANOSECONDS": time.Nanosecond, "MICROSECONDS": time.Microsecond, "MILLISECONDS": time.Millisecond,
	"SECONDS": time.Second, "MINUTES": time.Minute, "HOURS": time.Hour, "DAYS": 24 * time.Hour,
}

// TimeColumn looks up, in the table's schema, the unit of the column that TableConfig names.
func (c *Client) TimeColumn(ctx context.Context, table, column string) (TimeColumn, error) {
	type granularity struct {
		Name     string `json:"name"`
		DataType string `json:"dataType"`
		Unit     string `json:"timeType"`
		Size     int    `json:"timeUnitSize"`
		Format   string `json:"timeFormat"`
	}
	var schema struct {
		Fields []struct {
			Name     string `json:"name"`
			DataType string `json:"dataType"`
			Format   string `json:"format"`
		} `json:"dateTimeFieldSpecs"`
		Legacy struct {
			Incoming *granularity `json:"incomingGranularitySpec"`
			Outgoing *granularity `json:"outgoingGranularitySpec"`
		} `json:"timeFieldSpec"`
	}
	if err := c.readJSON(ctx, get("schema", tablePath(table, "/schema")), &schema); err != nil {
		return TimeColumn{}, err
	}
	result := TimeColumn{Name: column}
	if g := cmp.Or(schema.Legacy.Outgoing, schema.Legacy.Incoming); g != nil && g.Name == column {
		result = newTimeColumn(column, g.DataType, strconv.Itoa(max(g.Size, 1))+":"+g.Unit+":"+cmp.Or(g.Format, "EPOCH"))
	}
	for _, field := range schema.Fields {
		if field.Name == column {
			result = newTimeColumn(column, field.DataType, field.Format)
		}
	}
	return result, nil
}

func newTimeColumn(name, dataType, format string) TimeColumn {
	unit := parseTimeFormat(format)
	switch {
	case dataType == "TIMESTAMP":
		return TimeColumn{Name: name, Unit: time.Millisecond}
	case dataType == "STRING" || unit == 0:
		return TimeColumn{Name: name, Format: format}
	}
	return TimeColumn{Name: name, Unit: unit}
}

// parseTimeFormat reads size:UNIT:KIND or KIND|UNIT|size.
func parseTimeFormat(format string) time.Duration {
	var kind, unit, size string
	if parts := strings.Split(format, ":"); len(parts) >= 3 && format[0] >= '0' && format[0] <= '9' {
		size, unit, kind = parts[0], parts[1], parts[2]
	} else {
		parts := append(strings.Split(format, "|"), "", "")
		kind, unit, size = parts[0], cmp.Or(parts[1], "MILLISECONDS"), cmp.Or(parts[2], "1")
	}
	n, err := strconv.ParseUint(size, 10, 16)
	switch {
	case kind == "TIMESTAMP":
		return time.Millisecond
	case kind != "EPOCH" || err != nil:
		return 0
	}
	return time.Duration(n) * timeUnits[strings.ToUpper(unit)]
}
