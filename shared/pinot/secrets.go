package pinot

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/redact"
)

const secretWords = `(?i:pass|pwd|secret|token|key|jaas|credential|auth|signature|user.?info)`

var (
	holdsSecret = regexp.MustCompile(secretWords)
	// Nothing shows where a quoted map or value ends, so the rest of the message goes with it.
	quotedSettings = regexp.MustCompile(`(\{|[\w.-]*` + secretWords + `[\w.-]*["']?\s*[=:]|header value:|\b(?:Bearer|Basic) ).*`)
	// A parser quotes the piece of a value at which it has failed, and that may hold quotes itself.
	quotedText = regexp.MustCompile(`\B["'].*["']|\B["'].*`)
	notAQuote  = regexp.MustCompile(`[^"']+`)
	// Kafka's client names the setting after its value.
	refusedValue = regexp.MustCompile(`(Invalid value) .* (for configuration \S*` + secretWords + `)`)
	// This is narrower than quotedSettings, so that an error such as "Unauthorized: no role" stays whole.
	assignedSecret = regexp.MustCompile(`[\w.-]*` + secretWords + `[\w.-]*(\s*=|\\?["']\s*:).*`)
	urlLogin       = regexp.MustCompile(`://(\S+)@`)
	urlSecrets     = regexp.MustCompile(`\w+://\S*[@?]\S*`)
	// A value such as sasl.jaas.config has settings of its own.
	innerValue = regexp.MustCompile(`=\s*(?:"([^"]+)"|'([^']+)'|([^\s;]+))`)
)

// withoutKnownSecrets masks each word that holds a secret. Of such a word it keeps only the signs that withoutSettings goes by.
// Those may be a part of the secret, and a cut there would leave a piece that is too short to be known for one.
func withoutKnownSecrets(message string, secrets *redact.Secrets) string {
	words := strings.Fields(message)
	for i, word := range words {
		quotes := notAQuote.ReplaceAllLiteralString(word, "")
		switch {
		case secrets.Hide(word) == word:
		case quotedSettings.MatchString(word):
			words[i] = "{"
		case quotes != "":
			words[i] = quotes
		default:
			words[i] = redact.Mask
		}
	}
	return strings.Join(words, " ")
}

// withoutSettings goes by form. That also covers the secrets which only the servers know, as the config has placeholders for them.
func withoutSettings(message string) string {
	message = urlSecrets.ReplaceAllLiteralString(message, redact.Mask)
	message = refusedValue.ReplaceAllString(message, "$1 "+redact.Mask+" $2")
	message = quotedSettings.ReplaceAllLiteralString(message, redact.Mask)
	return quotedText.ReplaceAllLiteralString(message, redact.Mask)
}

// withoutAssignedSecrets is for any error text, since a controller may quote a stream config in it.
func withoutAssignedSecrets(text string) string {
	text = urlLogin.ReplaceAllLiteralString(text, "://"+redact.Mask+"@")
	return assignedSecret.ReplaceAllLiteralString(text, redact.Mask)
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
