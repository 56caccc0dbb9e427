// Package redact keeps secrets out of text that a peer sent. A proxy's error page may quote the request, and Pinot a stream's config.
package redact

import (
	"encoding/base64"
	"html"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

const (
	// Mask stands for a word that held a secret.
	Mask = "[redacted]"

	// A word is masked if it shares this many bytes in a row with a secret, so a secret that was cut is still found.
	runLength = 8
	// A secret shorter than this is masked only where it stands alone. Otherwise the password "a" would mask most words.
	shortSecret = 5
	// Credentials rotate, and a reply may quote an earlier one.
	mostKept = 64
	// Proxies put JSON in URLs, and that in JSON again.
	mostEscapings = 4
)

// Secrets are those that one peer knows. The zero value has none. It is safe for concurrent use.
type Secrets struct {
	mu      sync.Mutex
	values  []string // least recently sent first
	kept    map[string]bool
	matcher *matcher // nil until a text needs it
}

// Add notes a secret.
func (s *Secrets) Add(secret string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.values, secret); i >= 0 {
		s.values = slices.Delete(s.values, i, i+1)
	} else {
		s.matcher = nil
	}
	s.values = append(s.values, secret)
	if len(s.values) > mostKept {
		s.values = slices.Delete(s.values, 0, 1)
	}
}

// Keep notes a secret that the peer has from elsewhere, and may quote at any later time.
func (s *Secrets) Keep(secret string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kept[secret] {
		return
	}
	if s.kept == nil {
		s.kept = map[string]bool{}
	}
	s.kept[secret] = true
	s.matcher = nil
}

// AddAuthorization notes what is secret in the value of an Authorization header.
func (s *Secrets) AddAuthorization(value string) {
	scheme, credentials, hasScheme := strings.Cut(value, " ")
	if !hasScheme {
		credentials = value
	}
	s.Add(credentials)
	login, err := base64.StdEncoding.DecodeString(credentials)
	if err != nil || !strings.EqualFold(scheme, "Basic") {
		return
	}
	user, password, _ := strings.Cut(string(login), ":")
	if password == "" { // some services take a token as the user's name
		password = user
	}
	s.Add(password)
}

// A word leaves out the marks of a quotation, which must outlast a mask.
var word = regexp.MustCompile(`[^\s` + untrusted.OpeningMark + untrusted.ClosingMark + `]+`)

// Hide masks each word that holds a secret or a part of one: as it is, escaped, or in base64.
func (s *Secrets) Hide(text string) string {
	s.mu.Lock()
	if s.matcher == nil {
		s.matcher = newMatcher(slices.AppendSeq(slices.Clone(s.values), maps.Keys(s.kept)))
	}
	m := s.matcher
	s.mu.Unlock()
	return word.ReplaceAllStringFunc(text, func(word string) string {
		if m.matchesEscaped(word) {
			return Mask
		}
		return word
	})
}

// Error returns an error that says the same on one line and without the secrets, and still wraps err.
func (s *Secrets) Error(err error) error {
	if err == nil {
		return nil
	}
	if text := untrusted.Line(s.Hide(quoteBroker(err))); text != err.Error() {
		return hiddenError{text, err}
	}
	return err
}

type hiddenError struct {
	text  string
	cause error
}

func (e hiddenError) Error() string { return e.text }
func (e hiddenError) Unwrap() error { return e.cause }

type matcher struct {
	runs  map[string]bool // every runLength bytes of the longer secrets
	whole []string        // the shorter secrets
}

func newMatcher(secrets []string) *matcher {
	m := &matcher{runs: map[string]bool{}}
	for _, secret := range secrets {
		for _, form := range append(strings.Fields(secret), inBase64(secret)...) {
			if len(form) < runLength {
				m.whole = append(m.whole, form)
			}
			for i := 0; i+runLength <= len(form); i++ {
				m.runs[form[i:i+runLength]] = true
			}
		}
	}
	return m
}

// inBase64 returns a secret as it looks alone, and at each of the three alignments inside a longer text.
func inBase64(secret string) (forms []string) {
	if secret == "" {
		return nil
	}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(secret)))
		for before := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, before), secret...))
			// A character has 6 bits, and those at the ends share theirs with the neighbours.
			first := (before*8 + 5) / 6
			end := (before + len(secret)) * 8 / 6
			if end-first >= shortSecret {
				forms = append(forms, encoded[first:end])
			}
		}
	}
	return forms
}

func (m *matcher) matchesEscaped(word string) bool {
	for range mostEscapings {
		plain := unescape(word)
		if m.matches(word) || m.matches(html.UnescapeString(word)) {
			return true
		}
		if plain == word {
			return false
		}
		word = plain
	}
	return m.matches(word)
}

func (m *matcher) matches(word string) bool {
	for i := 0; i+runLength <= len(word); i++ {
		if m.runs[word[i:i+runLength]] {
			return true
		}
	}
	return slices.ContainsFunc(m.whole, func(secret string) bool { return holds(word, secret) })
}

func holds(word, secret string) bool {
	if len(secret) >= shortSecret {
		return strings.Contains(word, secret)
	}
	for i := range len(word) {
		if strings.HasPrefix(word[i:], secret) && !isAlphanumericAt(word, i-1) && !isAlphanumericAt(word, i+len(secret)) {
			return true
		}
	}
	return false
}

func isAlphanumericAt(text string, i int) bool {
	const alphanumerics = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return i >= 0 && i < len(text) && strings.IndexByte(alphanumerics, text[i]) >= 0
}

var escapeSequence = regexp.MustCompile(`%[[:xdigit:]]{2}|\\x[[:xdigit:]]{2}|\\u[[:xdigit:]]{4}|\\["'/\\]`)

// unescape undoes one layer of URL, JSON and Go escapes. The decoders of the standard library reject a text that mixes them, or was cut.
func unescape(text string) string {
	return escapeSequence.ReplaceAllStringFunc(text, func(sequence string) string {
		code, err := strconv.ParseUint(strings.TrimLeft(sequence, `%\xu`), 16, 16)
		switch {
		case err != nil:
			return sequence[1:]
		case strings.HasPrefix(sequence, `\u`):
			return string(rune(code))
		}
		return string([]byte{byte(code)})
	})
}
