package status

import "errors"

// The reasons for which a request is turned down.
var (
	ErrNotFound = errors.New("not found")
	ErrBusy     = errors.New("the remediator is at work on this table; try again when it has finished")
	// ErrRefused means that a gate, a table filter or a stop forbids a change.
	ErrRefused  = errors.New("refused")
	ErrStopping = errors.New("the remediator is shutting down")
)
