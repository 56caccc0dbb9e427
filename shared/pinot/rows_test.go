package pinot

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

const answered = `"exceptions": [], "numServersQueried": 1, "numServersResponded": 1`

func TestCopies(t *testing.T) {
	var sent struct{ SQL, QueryOptions string }
	c := connect(t, Options{}, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if err := json.NewDecoder(r.Body).Decode(&sent); err != nil {
			t.Error(err)
		}
		reply(http.StatusOK, `{"resultTable": {"rows": [["a", 7, 1.0E3, 2.0E3]]}, `+answered+`}`)(w, r)
	}))
	query := CopyQuery{Segments: []string{"a", "it's"}, Column: TimeColumn{Name: "at", Unit: time.Second}, FirstRows: 10, Until: time.Unix(3000, 0)}
	copies, err := c.Copies(t.Context(), "t", query)
	if a := copies["a"]; err != nil || a.Rows != 7 || a.Oldest.Unix() != 1000 || a.Newest.Unix() != 2000 {
		t.Errorf("%+v, %v", copies, err)
	}
	if empty, counted := copies["it's"]; !counted || empty.Rows != 0 {
		t.Errorf("a segment with no rows: %+v", copies)
	}
	for _, want := range []string{`IN ('a', 'it''s')`, `$docId < 10`, `"at" <= 3000 `, `MIN("at"), MAX("at")`, "LIMIT 2", "skipUpsert=true"} {
		if !strings.Contains(sent.SQL+" "+sent.QueryOptions, want) {
			t.Errorf("want %s in %+v", want, sent)
		}
	}
}

func TestASegmentThatWasNotCountedIsNotEmpty(t *testing.T) {
	const rows = `"resultTable": {"rows": [["a", 7]]}`
	for name, body := range map[string]string{
		"a segment is unavailable": `{` + rows + `, "exceptions": [{"errorCode": 305, "message": "1 segments unavailable"}], "numServersQueried": 1, "numServersResponded": 1}`,
		"a server is silent":       `{` + rows + `, "exceptions": [], "numServersQueried": 2, "numServersResponded": 1}`,
		"no server was asked":      `{"exceptions": [], "numServersQueried": 0, "numServersResponded": 0}`,
		"a row has no count":       `{"resultTable": {"rows": [["a"]]}, ` + answered + `}`,
		"a count is no number":     `{"resultTable": {"rows": [["a", "many"]]}, ` + answered + `}`,
	} {
		copies, err := answering(t, body).Copies(t.Context(), "t", CopyQuery{Segments: []string{"a", "b"}})
		if _, counted := copies["b"]; counted || err == nil {
			t.Errorf("%s: %+v, %v", name, copies, err)
		}
	}
}

func TestReportedJump(t *testing.T) {
	jump := func(from, to int) string {
		return fmt.Sprintf(`{"errorInfo": {"errorMessage": "Message loss detected in stream partition: 0 for table: t_REALTIME startOffset: %d batchFirstOffset: %d"}}`, from, to)
	}
	for servers, want := range map[string]int64{
		`"a": ` + jump(100, 130) + `, "b": ` + jump(100, 900):             800,
		`"a": {"errorInfo": {"errorMessage": "Could not build segment"}}`: 0,
		`"a": {"errorInfo": null}`:                                        0,
	} {
		got, err := answering(t, `{"serverState": {`+servers+`}}`).ReportedJump(t.Context(), "t", "t__0__0__x")
		if got != want || err != nil {
			t.Errorf("%s: %d, %v", servers, got, err)
		}
	}
}

func TestWhichRowsARecordBecomes(t *testing.T) {
	type settings struct{ drops, splits, fromClock bool }
	transform := func(column, function string) string {
		return fmt.Sprintf(`"ingestionConfig": {"transformConfigs": [{"columnName": %q, "transformFunction": %q}]}`, column, function)
	}
	for _, c := range []struct {
		config string
		want   settings
	}{
		{`"ingestionConfig": {"filterConfig": null}`, settings{}},
		{`"ingestionConfig": {"filterConfig": {"filterFunction": "id < 0"}}`, settings{drops: true}},
		{`"ingestionConfig": {"aggregationConfigs": [{"columnName": "sum"}]}`, settings{drops: true}},
		{`"tableIndexConfig": {"aggregateMetrics": true}`, settings{drops: true}},
		{`"ingestionConfig": {"complexTypeConfig": {"fieldsToUnnest": ["items"]}}`, settings{splits: true}},
		{transform("$MULTIPLE_RECORDS_KEY$", "jsonPathArray(items, '$')"), settings{splits: true}},
		{transform("at", "NOW()"), settings{fromClock: true}},
		{transform("at", "chicago(local)"), settings{}},
		{transform("indexed", "now()"), settings{}},
	} {
		config, err := answering(t, `{"REALTIME": {"segmentsConfig": {"timeColumnName": "at"}, `+c.config+`}}`).TableConfig(t.Context(), "t")
		if got := (settings{config.DropsRecords(), config.SplitsRecords, config.TimeFromClock}); got != c.want || err != nil {
			t.Errorf("%s: %+v, %v", c.config, got, err)
		}
	}
}

func TestAQueryNamesTheReplicasThatAreMissing(t *testing.T) {
	const body = `{"resultTable": {"rows": [["a", 7]]}, "partialResult": true, "numServersQueried": 2, "numServersResponded": %d,
		"exceptions": [{"errorCode": 235, "message": "2 segments [b, old] missing on server: Server_x_1"}]}`
	count := func(responded int, segments ...string) (map[string]Copy, error) {
		return answering(t, fmt.Sprintf(body, responded)).Copies(t.Context(), "t", CopyQuery{Segments: segments})
	}
	copies, err := count(2, "a", "b", "empty")
	missing, isMissing := errors.AsType[*MissingError](err)
	if !isMissing || !slices.Equal(missing.Replicas, []Replica{{Segment: "b", Server: "Server_x_1"}}) {
		t.Errorf("want b to be missing, have %v", err)
	}
	if _, counted := copies["b"]; counted || len(copies) != 2 {
		t.Errorf("want counts of the other two, have %+v", copies)
	}
	if copies, err := count(2, "a", "empty"); err != nil || len(copies) != 2 {
		t.Errorf("a segment that was not asked about spoils the count: %+v, %v", copies, err)
	}
	_, err = count(1, "a", "b")
	if _, isMissing := errors.AsType[*MissingError](err); isMissing || err == nil {
		t.Errorf("a silent server is a failure of its own, have %v", err)
	}
}
