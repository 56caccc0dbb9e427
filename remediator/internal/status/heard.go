package status

import (
	"strings"
	"time"
)

// Heard is what Alertmanager has said of the present. It lives in memory, so a remediator that has just started has heard nothing.
type Heard struct {
	Heartbeat Heartbeat `json:"heartbeat"`
	// Alerts has those that fire, oldest first. MoreAlerts means that there was no room for some.
	Alerts     []Alert `json:"alerts"`
	MoreAlerts bool    `json:"more_alerts,omitempty"`
}

// An Alert is one that Alertmanager has sent. Its texts are the sender's.
type Alert struct {
	Name    string    `json:"name"`
	Table   string    `json:"table,omitempty"`
	Server  string    `json:"server,omitempty"`
	Summary string    `json:"summary,omitempty"`
	Since   time.Time `json:"since"`
}

// Words names the alert as the heartbeat's examples do.
func (a Alert) Words() string {
	return strings.Join(strings.Fields(a.Name+" "+a.Table+" "+a.Server), " ")
}

// A Heartbeat is what the alert that always fires has brought.
type Heartbeat struct {
	// Listening is when the remediator began to wait for it.
	Listening time.Time `json:"listening"`
	// Last is when it last came, and Previous the time before.
	Last     time.Time `json:"last,omitzero"`
	Previous time.Time `json:"previous,omitzero"`
	// Renewed is when it last showed that Prometheus had evaluated it anew. It is zero with the rules of an earlier release.
	Renewed time.Time `json:"renewed,omitzero"`
	// Clusters has each cluster that one has come from.
	Clusters []string  `json:"clusters,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
}

// A Finding is something that the alert rules see in the exporter's metrics.
type Finding struct {
	Name string      `json:"name"`
	Kind FindingKind `json:"kind"`
	// Count is of tables, servers or alerts, and Examples names some of them.
	Count    int      `json:"count"`
	Examples []string `json:"examples,omitempty"`
}

// A FindingKind says what a finding means for the headline.
type FindingKind string

// The kinds of finding.
const (
	Fault FindingKind = "fault"
	Doubt FindingKind = "doubt"
	Note  FindingKind = "note"
)

// Finding returns that of a name, or one with a count of 0.
func (h Heartbeat) Finding(name string) Finding {
	for _, f := range h.Findings {
		if f.Name == name {
			return f
		}
	}
	return Finding{}
}
