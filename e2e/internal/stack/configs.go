package stack

import (
	"context"
	"fmt"
	"net/http"
)

// SetConfig sets one key of the cluster's config.
func (c *Cluster) SetConfig(ctx context.Context, key, value string) error {
	_, err := Call(ctx, http.MethodPost, c.ControllerURL+"/cluster/configs", fmt.Sprintf(`{%q: %q}`, key, value), "Authorization", adminLogin)
	return err
}

// DeleteConfig removes one.
func (c *Cluster) DeleteConfig(ctx context.Context, key string) error {
	_, err := Call(ctx, http.MethodDelete, c.ControllerURL+"/cluster/configs/"+key, "", "Authorization", adminLogin)
	return err
}
