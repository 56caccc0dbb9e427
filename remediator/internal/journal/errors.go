package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"syscall"
)

// ErrLocked means that another process has the journal open.
var ErrLocked = errors.New("another pinot-remediator is using it")

// What can happen to the file while it is open.
var (
	errDeleted     = errors.New("it was deleted or moved while in use")
	errReplaced    = errors.New("it was replaced by another file while in use")
	errOverwritten = errors.New("something else wrote to it while it was in use")
)

const whatIsLost = "A new journal has no hold, no spent budgets or cooldowns, no history and no ledger of gaps"

// explain names the file in an error, and adds what a person should do. verb is what failed.
func explain(verb, path string, err error) error {
	_, isDamage := errors.AsType[damage](err)
	swapped := errors.Is(err, errDeleted) || errors.Is(err, errReplaced) || errors.Is(err, errOverwritten)
	readOnly := errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission)
	_, fromSystem := errors.AsType[syscall.Errno](err)
	var advice string
	switch {
	case err == nil:
		return nil
	case isDamage:
		return fmt.Errorf("the journal %s is damaged: %w. It has been left as it is. Restore a copy of it, or move it aside, and start the remediator again. %s",
			path, err, whatIsLost)
	case swapped:
		advice = ". Restart the remediator: it then uses the file that is there, or makes a new one. " + whatIsLost
	case readOnly:
		advice = ". Make the disk, the folder and the file writable for this user, or give another --storage.path. " + whatIsLost
	case fromSystem:
		advice = ". Check --storage.path, and that its disk works and has room"
	}
	return fmt.Errorf("%s the journal %s: %w%s", verb, path, err, advice)
}

// describeUnreadable names the first few ids.
func describeUnreadable(path string, ids []uint64) string {
	const mostNamed = 10
	var names []string
	for _, id := range ids[:min(len(ids), mostNamed)] {
		names = append(names, strconv.FormatUint(id, 10))
	}
	if len(ids) > mostNamed {
		names = append(names, fmt.Sprintf("and %d more", len(ids)-mostNamed))
	}
	return fmt.Sprintf("The journal %s has damaged incidents, which stay in the file and are left out of the history: %s. The others were loaded. "+
		"Check the disk. If a damaged one had a table paused, the pause is lifted at its deadline; before Pinot 1.3, check the pauses by hand.",
		path, strings.Join(names, ", "))
}

func describeLostBrakes(path string) string {
	return "The record of the hold and the budgets in the journal " + path + " is damaged, so repairs are on hold. " +
		"Check the disk, and that nobody had put repairs on hold. Then run pinot-remediator release; every table starts with a full budget."
}
