package engine

import "fmt"

// mostUnlisted bounds the open incidents of names that Pinot has not listed. Those of its tables are bounded by their number.
const mostUnlisted = 1000

// ErrTooManyNames is the answer to alerts for which there is no room. The sender should try them again.
var ErrTooManyNames = fmt.Errorf("%d incidents are open for names that Pinot has not listed, so alerts for more such names must wait; "+
	"check the alerts' table label, and set --cluster if they are another cluster's", mostUnlisted)

// A listing has the tables that Pinot named at the latest sweep. It is nil until a controller has answered.
type listing map[string]bool

// updated takes a controller's answer. One that failed in part takes no table away.
func (l listing) updated(tables []string, err error) listing {
	if err == nil || (l == nil && len(tables) > 0) {
		l = listing{}
	}
	for _, table := range tables {
		l[table] = true
	}
	return l
}

// lacks is false while nothing is known.
func (l listing) lacks(table string) bool { return l != nil && !l[table] }

// roomForUnlisted returns how many more incidents may be opened for names that Pinot has not listed. The caller holds the lock.
func (e *Engine) roomForUnlisted() int {
	room := mostUnlisted
	for table := range e.workers {
		if !e.listed[table] {
			room--
		}
	}
	return room
}
