package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A secretFile is a file that the config names under a key. It is read at each use, so a rotated secret needs no restart.
type secretFile struct{ key, path string }

func (f secretFile) read() (string, error) {
	raw, err := os.ReadFile(f.path)
	if err != nil {
		return "", f.unreadable(err)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	value := strings.TrimSpace(string(text))
	switch {
	case err != nil || strings.ContainsRune(value, 0):
		return "", fmt.Errorf("%s: the secret file %s is not text; save it as UTF-8", f.key, f.path)
	case value == "":
		return "", fmt.Errorf("%s: the secret file %s is empty", f.key, f.path)
	}
	return value, nil
}

// readOr takes the secret from the environment if the config names no file.
func (f secretFile) readOr(variable string) (string, error) {
	if f.path == "" {
		return strings.TrimSpace(os.Getenv(variable)), nil
	}
	return f.read()
}

// unreadable allows for a user who has written the secret itself in place of its file.
func (f secretFile) unreadable(err error) error {
	found := f.path
	for !exists(found) && found != filepath.Dir(found) {
		found = filepath.Dir(found)
	}
	missing := strings.TrimPrefix(f.path, found)
	pathErr, quotesPath := errors.AsType[*fs.PathError](err)
	if !quotesPath || missing == "" || readsAsName.MatchString(missing) {
		return fmt.Errorf("%s: %w", f.key, err)
	}
	return fmt.Errorf("%s: the file that it names %s cannot be read from %s: %w", f.key, notShown, found, pathErr.Err)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// BareToken drops the word Bearer, which is often copied along with a token.
func BareToken(token string) string { return withoutScheme("Bearer", token) }

func withoutScheme(scheme, token string) string {
	if first, rest, hasMore := strings.Cut(token, " "); hasMore && strings.EqualFold(first, scheme) {
		return strings.TrimSpace(rest)
	}
	return token
}
