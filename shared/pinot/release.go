package pinot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
)

// IsAtLeast15 reports whether this Pinot knows AutoResetOn and UploadSegments. An older one would accept those settings and
// ignore them, so the sign is the route that pauses one topic, which came in the same release. It takes only a POST.
func (c *Client) IsAtLeast15(ctx context.Context, table string) (bool, error) {
	err := c.readJSON(ctx, get("features", tablePath(table, "/pauseTopicConsumption")), &struct{}{})
	if has := hasStatus(err, http.StatusMethodNotAllowed); has || errors.Is(err, ErrNoRoute) {
		return has, nil
	}
	return false, err
}

// IsAtLeast16 goes by the version that the controller gives.
func (c *Client) IsAtLeast16(ctx context.Context) (bool, error) {
	var reply struct {
		Controller string `json:"pinot-controller"`
		// Pinot's own distribution is one jar, which has only this name.
		Distribution string `json:"pinot-distribution"`
	}
	if err := c.readJSON(ctx, get("version", "/version"), &reply); err != nil {
		return false, err
	}
	var major, minor int
	if _, err := fmt.Sscanf(cmp.Or(reply.Controller, reply.Distribution), "%d.%d", &major, &minor); err != nil {
		return false, errors.New("the controller does not give its version")
	}
	return major > 1 || (major == 1 && minor >= 6), nil
}

const stopOnDecodeErrorKey = "stopOnDecodeError"

// streamOfRelease allows for the settings that came in 1.6. An older release keeps them, and ignores them.
func (c *Client) streamOfRelease(ctx context.Context, settings streamSettings) Stream {
	if settings[partitionLimitKey] == "" && settings[stopOnDecodeErrorKey] == "" {
		return parseStream(settings)
	}
	areKnown, err := c.IsAtLeast16(ctx)
	if err == nil && !areKnown {
		delete(settings, partitionLimitKey)
		delete(settings, stopOnDecodeErrorKey)
	}
	s := parseStream(settings)
	if err != nil && s.RateLimit.IsPerPartition {
		s.RateLimit = RateLimit{IsGuess: true}
	}
	return s
}
