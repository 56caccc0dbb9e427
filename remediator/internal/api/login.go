package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/pinot-guard/pinot-guard/shared/config"
)

// An access is what a request's key allows.
type access int

const (
	noAccess access = iota
	readAccess
	fullAccess
)

type accessKey struct{}

const onlyReads = "the read-only key cannot do this: use the key in PINOT_GUARD_WEBHOOK_KEY, or webhook.key_file"

// Guard lets through only requests that carry a key, as a Bearer token or a Basic password. The read-only key may only GET.
// A browser repeats a Basic password by itself, so changes from another site's page are refused too.
func Guard(keys func() config.Webhook, next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		granted, err := accessOf(givenKey(r), keys())
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead
		switch {
		case err != nil:
			http.Error(w, "the remediator cannot read its key", http.StatusServiceUnavailable)
		case granted == noAccess:
			w.Header().Set("WWW-Authenticate", `Basic realm="Pinot remediator: any user name, and a key as the password"`)
			http.Error(w, "the key is missing or wrong", http.StatusUnauthorized)
		case granted == readAccess && !reads:
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusForbidden)
			_ = json.NewEncoder(w).Encode(failure{onlyReads}) // it fails only if the client has gone
		default:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), accessKey{}, granted)))
		}
	})
}

// isReadOnly is for a GET that would otherwise change something on the way.
func isReadOnly(r *http.Request) bool { return r.Context().Value(accessKey{}) != fullAccess }

func givenKey(r *http.Request) string {
	// Alertmanager may share the key's file, and sends it as it is, with any "Bearer" in it.
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return config.BareToken(strings.TrimSpace(token))
	}
	_, password, _ := r.BasicAuth()
	return password
}

// accessOf lets each key work while the other's file cannot be read.
func accessOf(given string, keys config.Webhook) (access, error) {
	if given == "" { // a browser asks for the password only after a 401
		return noAccess, nil
	}
	full, fullErr := keys.Key()
	if sameKey(given, full) {
		return fullAccess, nil
	}
	read, readErr := keys.ReadKey()
	if sameKey(given, read) {
		return readAccess, nil
	}
	return noAccess, errors.Join(fullErr, readErr)
}

func sameKey(a, b string) bool {
	sumA := sha256.Sum256([]byte(a))
	sumB := sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(sumA[:], sumB[:]) == 1
}

// CheckReadKey rejects a read-only key that cannot be read, or that could change things.
func CheckReadKey(keys config.Webhook) error {
	read, err := keys.ReadKey()
	if err != nil || read == "" {
		return err
	}
	if full, err := keys.Key(); err == nil && full == read {
		return errors.New("the read-only key equals the full key, so it could change Pinot: give PINOT_GUARD_READ_KEY, or webhook.read_key_file, a value of its own")
	}
	return nil
}

// ClientKey returns the full key if one is set, or else the read-only key, or "".
func ClientKey(keys config.Webhook) (string, error) {
	full, err := keys.Key()
	if err == nil || keys.KeyFile != "" {
		return full, err
	}
	return keys.ReadKey()
}
