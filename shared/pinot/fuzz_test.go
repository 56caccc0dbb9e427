package pinot

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func seed(f *testing.F, texts ...string) {
	for _, text := range texts {
		f.Add(text)
	}
}

func FuzzSegmentName(f *testing.F) {
	seed(f, "orders__10003__41__20260301T0912Z", "up__orders__3__1__x", "t__-1__0__x", "t__2147483648__0__x", "t___1__2__x", "__0__007__")
	f.Fuzz(func(t *testing.T, name string) {
		partition, sequence, ok := parseSegmentName(name)
		parts := strings.Split(name, "__")
		same := func(text string, n int) bool {
			return strings.TrimLeft(text, "0") == strings.TrimLeft(strconv.Itoa(n), "0")
		}
		if ok && (len(parts) != 4 || partition < 0 || sequence < 0 || !same(parts[1], partition) || !same(parts[2], sequence)) {
			t.Errorf("partition %d, sequence %d", partition, sequence)
		}
	})
}

func FuzzOffset(f *testing.F) {
	seed(f, "0", "8812400", "-1", "+1", "0812", "9223372036854775807", "9223372036854775808", `{"shardId-3":"4959"}`)
	f.Fuzz(func(t *testing.T, text string) {
		n, ok := Offset(text).Number()
		plain, err := strconv.ParseInt(text, 10, 64)
		if want := err == nil && plain >= 0 && strconv.FormatInt(plain, 10) == text; ok != want || ok && n != plain {
			t.Errorf("%d, %v", n, ok)
		}
	})
}

func FuzzTimeFormats(f *testing.F) {
	seed(f, "1:SECONDS:EPOCH", "EPOCH|HOURS|2", "65535:DAYS:EPOCH", "1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd", "::", "|", "", "1d12h", "3600000", "-5", "999999999999y")
	f.Fuzz(func(t *testing.T, text string) {
		if unit := parseTimeFormat(text); unit < 0 || unit > 0 && !strings.Contains(text, "EPOCH") && !strings.Contains(text, "TIMESTAMP") {
			t.Errorf("a unit of %s", unit)
		}
		if flush := parseFlushTime(text); flush <= 0 {
			t.Errorf("a flush time of %s", flush)
		}
	})
}

func FuzzPartitionIDs(f *testing.F) {
	seed(f, "0, 2,5-6", "7-3", "-1", "0-9223372036854775807", strings.Repeat("0-9999,", 100))
	f.Fuzz(func(t *testing.T, text string) {
		ids := parseStream(map[string]string{"streamType": "kafka", "stream.kafka.partition.ids": text}).Partitions
		if len(ids) > partitionsPerTopic+1 || slices.ContainsFunc(ids, func(id int) bool { return id < 0 || id > partitionsPerTopic }) {
			t.Errorf("%d ids, from %d to %d", len(ids), slices.Min(ids), slices.Max(ids))
		}
	})
}

func FuzzAddress(f *testing.F) {
	seed(f, "pinot:9000", "HTTPS://gateway/data/pinot/", "http://pinot:9000/help#/Table", "jdbc:pinot://pinot:9000?scheme=https", "[::1]:9000", "a:b@pinot", "pinot/a%2Fb")
	f.Fuzz(func(t *testing.T, text string) {
		address, err := ParseAddress(text)
		if err != nil {
			return
		}
		req, err := get("tables", "/tables").build(t.Context(), address)
		if err != nil {
			t.Fatalf("%s was accepted, and is of no use: %v", address, err)
		}
		if u := req.URL; u.Scheme != "http" && u.Scheme != "https" || u.Hostname() != address.Hostname() || u.User != nil || u.RawQuery != "" || u.Path != address.Path+"/tables" {
			t.Errorf("%s leads to %s", address, u)
		}
	})
}

// Names become label values, and one that is not UTF-8 would make Prometheus reject the whole scrape.
func FuzzConsumers(f *testing.F) {
	seed(f, wholeConsumers, strings.ReplaceAll(wholeConsumers, `"s"`, "\"\xff\""), strings.ReplaceAll(wholeConsumers, "__x", "__\xff"), `{"segmentToConsumingInfoMap":null}`)
	f.Fuzz(func(t *testing.T, text string) {
		consumers, err := decodeConsumers(newStreamDecoder(strings.NewReader(text)))
		if err == nil && json.NewDecoder(strings.NewReader(text)).Decode(new(json.RawMessage)) != nil {
			t.Error("it is not JSON")
		}
		for i, c := range consumers.List {
			if !utf8.ValidString(c.Segment+" "+c.Server) || c.Partition < 0 || i > 0 && c.Partition < consumers.List[i-1].Partition {
				t.Errorf("%+v", c)
			}
		}
	})
}

// The view that is read as a stream must be the one that encoding/json gives when it reads the whole.
func FuzzView(f *testing.F) {
	seed(f, wholeView, strings.ReplaceAll(wholeView, `"s"`, "\"\xff\""), `{"REALTIME":null}`, `{"REALTIME":{"t__0__0__x":{"ERROR":"ONLINE"},"t__0__1__x":null}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var whole map[string]map[string]map[string]State
		if _, err := decodeView(newStreamDecoder(strings.NewReader(text))); json.Unmarshal([]byte(text), &whole) != nil || whole["REALTIME"] == nil {
			if err == nil && json.NewDecoder(strings.NewReader(text)).Decode(new(json.RawMessage)) != nil {
				t.Error("it is not JSON")
			}
			return
		}
		unique, _ := json.Marshal(whole) // with no key twice
		view, err := decodeView(newStreamDecoder(strings.NewReader(string(unique))))
		if err != nil {
			t.Fatal(err)
		}
		failed := 0
		for name, replicas := range whole["REALTIME"] {
			failed += min(1, Segment{Replicas: replicas}.Count(Error))
			partition, sequence, ok := parseSegmentName(name)
			newest, seen := view.Newest[partition]
			if ok && (!seen || newest.Sequence < sequence || fmt.Sprint(newest.Replicas) != fmt.Sprint(whole["REALTIME"][newest.Name])) {
				t.Errorf("%s, and the newest is %+v", name, newest)
			}
		}
		if len(view.Errors) != min(failed, maxErrorSegments) {
			t.Errorf("%d failed segments of %d", len(view.Errors), failed)
		}
	})
}
