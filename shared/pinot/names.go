package pinot

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

const realtimeSuffix = "_REALTIME"

// TableName gives a table's name as Pinot's own metrics do: without _REALTIME, and without the default database.
func TableName(name string) string {
	return strings.TrimPrefix(strings.TrimSuffix(strings.TrimSpace(name), realtimeSuffix), "default.")
}

func databaseOf(table string) string {
	if database, _, ok := strings.Cut(TableName(table), "."); ok {
		return database
	}
	return ""
}

// parseSegmentName reads table__partition__sequence__time. Uploaded segments have other names.
func parseSegmentName(name string) (partition, sequence int, ok bool) {
	_, rest, _ := strings.Cut(name, "__")
	partitionText, rest, _ := strings.Cut(rest, "__")
	sequenceText, created, found := strings.Cut(rest, "__")
	if !found || strings.Contains(created, "__") {
		return 0, 0, false
	}
	p, err1 := strconv.ParseUint(partitionText, 10, 31)
	s, err2 := strconv.ParseUint(sequenceText, 10, 31)
	return int(p), int(s), err1 == nil && err2 == nil
}

// MadeAfter reports whether one stream segment was made in a later minute than another, by the times that end their names.
func MadeAfter(segment, other string) bool {
	return segment[strings.LastIndex(segment, "_")+1:] > other[strings.LastIndex(other, "_")+1:]
}

// An Offset is a position in a stream partition, as Pinot writes it. Empty is unknown.
type Offset string

// Number returns the offset if it is a number, as Kafka's are. Those of Kinesis and Pulsar can only be compared for equality.
func (o Offset) Number() (int64, bool) {
	// Pulsar's are hex, and start with a zero.
	if o == "" || o[0] == '0' && len(o) > 1 || o[0] == '-' || o[0] == '+' {
		return 0, false
	}
	n, err := strconv.ParseInt(string(o), 10, 64)
	return n, err == nil
}

// ParseAddress reads the address of a controller or a broker as people write it: with no scheme,
// with a path prefix, copied from the UI's address bar, or as a JDBC URL.
func ParseAddress(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	rest, jdbc := strings.CutPrefix(text, "jdbc:pinot://")
	if jdbc || !strings.Contains(text, "://") {
		text = "http://" + rest
	}
	text, _, _ = strings.Cut(text, "#")
	// No error below quotes the text, which may hold a password.
	u, err := url.Parse(text)
	switch {
	case strings.Contains(strings.SplitN(text, "?", 2)[0], "@"):
		return nil, errors.New("the address holds credentials: put them in the environment, or in a file that the config names")
	case err != nil || u.Hostname() == "":
		return nil, errors.New("not an address: write it like http://pinot-controller:9000")
	case u.Scheme != "http" && u.Scheme != "https":
		return nil, fmt.Errorf("the scheme is %q: use http or https", u.Scheme)
	}
	if jdbc && u.Query().Get("scheme") == "https" {
		u.Scheme = "https"
	}
	path := strings.TrimRight(u.Path, "/")
	for _, page := range []string{"/index.html", "/help", "/query/sql"} {
		path = strings.TrimSuffix(path, page)
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimRight(path, "/")}, nil
}

// TypedName is a real-time table's name with its suffix.
func TypedName(table string) string { return TableName(table) + realtimeSuffix }
