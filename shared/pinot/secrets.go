package pinot

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pinot-guard/pinot-guard/internal/redact"
)

const secretWords = `(?i:pass|pwd|secret|token|key|jaas|credential|auth|signature|user.?info)`

var (
	secretKey = regexp.MustCompile(secretWords)
	// These settings only say how to use a secret, or where it is. To hide their values would hide ordinary words.
	aboutASecret = regexp.MustCompile(`(?i)(type|location|class|class\.?name|serializer|source|algorithm|mechanism|provider|enabled|keytab|url|\.ms|millis|seconds)$|^storeKey$`)
	// A value such as sasl.jaas.config has settings of its own.
	innerSetting = regexp.MustCompile(`([\w.-]+)\s*=\s*(?:"((?:[^"\\]|\\.)+)"|'([^']+)'|([^\s;]+))`)

	// Nothing shows where a secret's value ends, so the rest of the message goes with it. Kafka's client has three ways of its own to quote one.
	quotedSecret = regexp.MustCompile(`\S*(` + secretWords + `[\w.-]*(\s*=|\\?["']\s*:)|` +
		`Invalid value .* for configuration \S*` + secretWords + `|'.*' in JAAS config|header value:).*`)
	urlLogin = regexp.MustCompile(`://(\S+)@`)
	urlQuery = regexp.MustCompile(`(://[^\s?]*\?)\S+`)
)

// withoutSecrets returns the start of a peer's text, on one line. It hides our credentials and the streams' secrets by their values.
// It also goes by form, for those that we cannot know: a config may have placeholders, and a consumer may have an earlier config.
func (s *service) withoutSecrets(text string, mostRunes int) string {
	text = quotedSecret.ReplaceAllLiteralString(strings.Join(strings.Fields(text), " "), redact.Mask)
	var line []string
	length := 0
	for word := range strings.FieldsSeq(text) {
		if length > mostRunes {
			break
		}
		word = withoutURLSecrets(strings.ToValidUTF8(s.secrets.Hide(word), "?"))
		line = append(line, word)
		length += utf8.RuneCountInString(word) + 1
	}
	return fmt.Sprintf("%.*s", mostRunes, strings.Join(line, " "))
}

func withoutURLSecrets(text string) string {
	text = urlLogin.ReplaceAllLiteralString(text, "://"+redact.Mask+"@")
	return urlQuery.ReplaceAllString(text, "${1}"+redact.Mask)
}

// noteSecrets is for the messages that quote a stream's secret, or a part of one, without its key.
func (c *Client) noteSecrets(config *tableConfigJSON) {
	for _, settings := range config.streams() {
		for key, value := range settings {
			for _, secret := range secretsIn(key, guess(value)) {
				c.controller.secrets.Keep(secret)
				c.queryService().secrets.Keep(secret)
			}
		}
	}
}

func holdsSecret(key string) bool {
	return secretKey.MatchString(key) && !aboutASecret.MatchString(key)
}

func secretsIn(key, value string) (secrets []string) {
	if login := urlLogin.FindStringSubmatch(value); login != nil {
		secrets = append(secrets, passwordOf(login[1]))
	}
	switch {
	case !holdsSecret(key):
	case strings.Contains(strings.ToLower(key), "jaas") && innerSetting.MatchString(value):
		for _, match := range innerSetting.FindAllStringSubmatch(value, -1) {
			if holdsSecret(match[1]) {
				secrets = append(secrets, strings.Join(match[2:], ""))
			}
		}
	default:
		secrets = append(secrets, value, passwordOf(value))
	}
	return secrets
}

// passwordOf takes user:password, or a token.
func passwordOf(login string) string {
	if _, password, _ := strings.Cut(login, ":"); password != "" {
		return password
	}
	return login
}

// hasUnknownSecret reports whether the servers fill in a secret that we could not tell from other text.
func hasUnknownSecret(settings map[string]string) bool {
	for key, value := range settings {
		mayBeSecret := holdsSecret(key) || strings.HasSuffix(key, "url")
		if mayBeSecret && strings.Contains(value, "${") {
			return true
		}
	}
	return false
}
