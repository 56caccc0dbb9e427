package stack

import (
	"context"
	"encoding/json"
	"fmt"
)

func askController[T any](ctx context.Context, c *Cluster, method, path string) (T, error) {
	return askPinot[T](ctx, method, c.ControllerURL+path)
}

// askPinot sends a request with no body, and decodes the reply.
func askPinot[T any](ctx context.Context, method, url string) (reply T, err error) {
	body, err := Call(ctx, method, url, "", "Authorization", adminLogin)
	if err != nil {
		return reply, err
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return reply, fmt.Errorf("%s %s gave %.400s: %w", method, url, body, err)
	}
	return reply, nil
}
