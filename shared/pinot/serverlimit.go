package pinot

import (
	"context"
	"strconv"
	"strings"
)

// ServerLimitKey is the setting, of the cluster or of a server, that caps what all consumers of a server read together.
const ServerLimitKey = "pinot.server.consumption.rate.limit"

// A ServerLimit is such a cap. The zero value is none.
type ServerLimit struct {
	PerSecond float64 // in records
	// IsInBytes means that it is given in bytes, which outranks records.
	IsInBytes bool
}

type serverLimitJSON struct {
	Records *rateJSON `json:"pinot.server.consumption.rate.limit"`
	Bytes   *rateJSON `json:"pinot.server.consumption.rate.limit.bytes"`
}

// A rateJSON may come with or without quotes. Pinot ignores one that is no number.
type rateJSON float64

func (r *rateJSON) UnmarshalJSON(text []byte) error {
	if rate, err := strconv.ParseFloat(strings.Trim(string(text), `" `), 64); err == nil && rate > 0 {
		*r = rateJSON(rate)
	}
	return nil
}

func (j serverLimitJSON) limit() ServerLimit {
	switch {
	case j.Bytes != nil && *j.Bytes > 0:
		return ServerLimit{IsInBytes: true}
	case j.Records != nil:
		return ServerLimit{PerSecond: float64(*j.Records)}
	}
	return ServerLimit{}
}

// ClusterLimit returns the cap in the cluster's config, which outranks each server's own. It is nil if that config does not name one.
func (c *Client) ClusterLimit(ctx context.Context) (*ServerLimit, error) {
	var reply serverLimitJSON
	if err := c.readJSON(ctx, get("cluster_configs", "/cluster/configs"), &reply); err != nil || reply == (serverLimitJSON{}) {
		return nil, err
	}
	return new(reply.limit()), nil
}

// OwnLimit returns the cap that a server began with. It asks the server's admin port.
func (c *Client) OwnLimit(ctx context.Context, server string) (ServerLimit, error) {
	settings, err := settingsOf[serverLimitJSON](ctx, c, server)
	return settings.limit(), err
}
