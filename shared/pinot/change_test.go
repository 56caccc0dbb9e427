package pinot

import (
	"errors"
	"net/http"
	"strings"
	"testing"
)

func TestTakeOffline(t *testing.T) {
	change := TakeOffline("t__0__0__x", "Server_a", "7")
	controller := func(status string) *stub { return serve(t, reply(http.StatusOK, `{"status": "`+status+`"}`)) }
	t.Run("goes on to the leader", func(t *testing.T) {
		follower := controller("NOT_LEADER")
		leader := controller("PROCESSED")
		err := connect(t, Options{}, follower, leader).Apply(t.Context(), change)
		if err != nil || follower.requests.Load() != 1 || leader.requests.Load() != 1 {
			t.Errorf("%v, after %d and %d requests", err, follower.requests.Load(), leader.requests.Load())
		}
	})
	t.Run("says what to do if there is no leader", func(t *testing.T) {
		err := connect(t, Options{}, controller("NOT_LEADER")).Apply(t.Context(), change)
		if err == nil || !strings.Contains(err.Error(), "--pinot.controller-url") || errors.Is(err, ErrOutcomeUnknown) {
			t.Error(err)
		}
	})
	t.Run("is not sent again after any other answer", func(t *testing.T) {
		for _, c := range []struct {
			first   *stub
			unknown bool
		}{
			{controller("FAILED"), false},
			{serve(t, reply(http.StatusBadGateway, "")), true},
			{serve(t, reply(http.StatusOK, `{"status": "PROC`)), true},
		} {
			second := controller("PROCESSED")
			err := connect(t, Options{}, c.first, second).Apply(t.Context(), change)
			requests := c.first.requests.Load() + second.requests.Load()
			if err == nil || errors.Is(err, ErrOutcomeUnknown) != c.unknown || requests != 1 {
				t.Errorf("%v, after %d requests", err, requests)
			}
		}
	})
}
