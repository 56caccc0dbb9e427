package webhook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A message gives its alerts one by one. Decoded all at once, they could take sixty times the body's size.
type message struct {
	Status    string          `json:"status"`
	Truncated int             `json:"truncatedAlerts"`
	Alerts    json.RawMessage `json:"alerts"`

	alerts *json.Decoder
}

type sentAlert struct {
	Status      string              `json:"status"`
	Labels      map[usedName]string `json:"labels"`
	Annotations map[usedName]string `json:"annotations"`
	StartsAt    time.Time           `json:"startsAt"`
}

// A usedName is the name of a label or an annotation that we read. All others share the empty name, so they take no room.
type usedName string

var usedNames = []usedName{"alertname", "cluster", "server", "table", "namespace", "found", "summary", "evaluated", "examples", "ignored_overrides"}

func (n *usedName) UnmarshalText(text []byte) error {
	if slices.Contains(usedNames, usedName(text)) {
		*n = usedName(text)
	}
	return nil
}

func readMessage(body []byte) (message, error) {
	var m message
	if err := json.Unmarshal(body, &m); err != nil {
		return message{}, explain(err, "")
	}
	if !bytes.HasPrefix(m.Alerts, []byte("[")) {
		return message{}, whyNoList(m.Alerts)
	}
	m.alerts = json.NewDecoder(bytes.NewReader(m.Alerts))
	_, err := m.alerts.Token() // the bracket
	return m, err
}

func whyNoList(alerts json.RawMessage) error {
	if err := json.Unmarshal(alerts, new([]sentAlert)); err != nil && len(alerts) > 0 {
		return explain(err, "alerts")
	}
	return errors.New(`the body has no "alerts" list`)
}

func (m message) next() (sentAlert, error) {
	var alert sentAlert
	if err := m.alerts.Decode(&alert); err != nil {
		return sentAlert{}, explain(err, "alerts")
	}
	return alert, nil
}

func explain(err error, parent string) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := strings.Trim(parent+"."+wrong.Field, ".")
		return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(field, "the body"), wrong.Value)
	}
	return fmt.Errorf("the body is not Alertmanager's JSON: %w", err)
}
