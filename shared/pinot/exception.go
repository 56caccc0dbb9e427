package pinot

import (
	"context"
	"regexp"
)

const mostExceptionRunes = 300

// ExceptionOf returns the root cause of the last error that a server has kept for a consuming segment, or "".
// It is one short line. Pinot's messages can quote a whole stream config, so whatever may be a secret is left out.
func (c *Client) ExceptionOf(ctx context.Context, table, segment, server string) (string, error) {
	errors, err := c.segmentErrors(ctx, table, segment)
	if err != nil {
		return "", err
	}
	class, message := rootCause(errors[server].StackTrace)
	if class == "" {
		return "", nil
	}
	secrets, err := c.streamSecrets(ctx, table)
	if err != nil {
		return "", err
	}
	message = withoutSettings(withoutKnownSecrets(message, secrets))
	message = c.controller.clip(message)
	if message != "" {
		class += ": " + message
	}
	if runes := []rune(class); len(runes) > mostExceptionRunes {
		return string(runes[:mostExceptionRunes-1]) + "…", nil
	}
	return class, nil
}

type segmentError struct {
	Message    string `json:"errorMessage"`
	StackTrace string `json:"stackTrace"`
}

// segmentErrors returns, by server, the last error that it has kept for a consuming segment.
func (c *Client) segmentErrors(ctx context.Context, table, segment string) (map[string]segmentError, error) {
	var reply struct {
		Servers map[string]struct {
			Error segmentError `json:"errorInfo"`
		} `json:"serverState"`
	}
	if err := c.readJSON(ctx, get("segment_debug", "/debug"+segmentPath(table, segment, "")), &reply); err != nil {
		return nil, err
	}
	errors := map[string]segmentError{}
	for server, state := range reply.Servers {
		errors[server] = state.Error
	}
	return errors, nil
}

// thrown matches the line that starts an exception, and takes its simple name and the first line of its message.
var thrown = regexp.MustCompile(`(?m)(?:\A|^Caused by: )(?:[a-z]\w*\.)+([A-Z][\w$]*)(?:: (.*))?\r?$`)

func rootCause(stackTrace string) (class, message string) {
	all := thrown.FindAllStringSubmatch(stackTrace, -1)
	if len(all) == 0 {
		return "", ""
	}
	root := all[len(all)-1]
	return root[1], root[2]
}
