package pinot

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/redact"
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
	message = secrets.Hide(withoutSettings(message))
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

const secretWords = `(?i:pass|pwd|secret|token|key|jaas|credential|auth|signature|user.?info)`

var (
	holdsSecret = regexp.MustCompile(secretWords)
	// Nothing shows where a quoted map or value ends, so the rest of the message goes with it.
	quotedSettings = regexp.MustCompile(`(\{|[\w.-]*` + secretWords + `[\w.-]*["']?\s*[=:]|header value:|\b(?:Bearer|Basic) ).*`)
	// A parser quotes the piece of a value at which it has failed, and that may hold quotes itself.
	quotedText = regexp.MustCompile(`\B["'].*["']|\B["'].*`)
	urlLogin   = regexp.MustCompile(`://(\S+)@`)
	urlSecrets = regexp.MustCompile(`\w+://\S*[@?]\S*`)
	// A value such as sasl.jaas.config has settings of its own.
	innerValue = regexp.MustCompile(`=\s*(?:"([^"]+)"|'([^']+)'|([^\s;]+))`)
)

// withoutSettings goes by form. That also covers the secrets which only the servers know, as the config has placeholders for them.
func withoutSettings(message string) string {
	message = urlSecrets.ReplaceAllLiteralString(message, redact.Mask)
	message = quotedSettings.ReplaceAllLiteralString(message, redact.Mask)
	return quotedText.ReplaceAllLiteralString(message, redact.Mask)
}

// streamSecrets is for the messages that quote a secret, or a part of one, without its key.
func (c *Client) streamSecrets(ctx context.Context, table string) (*redact.Secrets, error) {
	var reply struct {
		Realtime tableConfigJSON `json:"REALTIME"`
	}
	if err := c.readJSON(ctx, tableConfigRequest(table), &reply); err != nil {
		return nil, err
	}
	secrets := &redact.Secrets{}
	for _, settings := range reply.Realtime.streams() {
		for _, key := range slices.Sorted(maps.Keys(settings)) {
			for _, secret := range secretsIn(key, settings[key]) {
				secrets.Add(secret)
			}
		}
	}
	return secrets, nil
}

func secretsIn(key, value string) (secrets []string) {
	if login := urlLogin.FindStringSubmatch(value); login != nil {
		secrets = strings.Split(login[1], ":")
	}
	switch {
	case strings.Contains(strings.ToLower(key), "jaas"):
		for _, match := range innerValue.FindAllStringSubmatch(value, -1) {
			secrets = append(secrets, strings.Fields(strings.Join(match[1:], ""))...)
		}
	case holdsSecret.MatchString(key):
		secrets = append(secrets, strings.SplitN(value, ":", 2)...) // user:password
	}
	return secrets
}
