package pinot

import (
	"regexp"
)

// A server replaces a whole value of the form ${VAR} or ${VAR:default} from its own environment. The controller returns it as written.
var placeholder = regexp.MustCompile(`(?s)^\$\{[^:]*(?::(.*))?\}$`)

// streamSettings are a stream's settings, as written.
type streamSettings map[string]string

// guess returns a setting, or the default of its placeholder. The servers' value may differ from that.
func (s streamSettings) guess(key string) string { return guess(s[key]) }

func guess(value string) string {
	if match := placeholder.FindStringSubmatch(value); match != nil {
		return match[1]
	}
	return value
}

func (s streamSettings) isGuess(key string) bool { return placeholder.MatchString(s[key]) }

// ownKey returns the key of a setting that is named after the stream's type.
func (s streamSettings) ownKey(name string) string {
	return "stream." + s.guess("streamType") + "." + name
}

// firstSet returns the first of some keys that has a value, or else the last.
func (s streamSettings) firstSet(keys ...string) (key string) {
	for _, key = range keys {
		if s[key] != "" {
			break
		}
	}
	return key
}
