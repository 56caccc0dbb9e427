package pinot

import (
	"cmp"
	"context"
	"strings"
)

// A Protection is a mode of the OOM protection that came in Pinot 1.6. While a server's heap is nearly full,
// it parks the consumers of the protected tables. They say CONSUMING, and only the server's log and metrics show why they stand.
type Protection string

// The modes. A table cannot have ProtectKeyedTables.
const (
	ProtectionUnset    Protection = ""
	ProtectAll         Protection = "ENABLE"
	ProtectKeyedTables Protection = "UPSERT_DEDUP_ONLY"
	ProtectNothing     Protection = "DISABLE"
)

// Covers reports whether a table's consumers can be parked in this mode. Pinot takes a mode that it does not know for DISABLE.
func (p Protection) Covers(table TableConfig) bool {
	return p == ProtectAll || (p == ProtectKeyedTables && (table.Upsert || table.Dedup))
}

func tableProtection(text string) Protection {
	if strings.EqualFold(text, "DEFAULT") {
		return ProtectionUnset
	}
	return Protection(strings.ToUpper(text))
}

type protectionJSON struct {
	Mode string `json:"pinot.server.instance.ingestion.oom.protection.mode"`
	// The cluster's config may also have the key with no prefix, which wins.
	ShortMode string `json:"ingestion.oom.protection.mode"`
}

// ClusterProtection returns the mode in the cluster's config, which outranks each server's own.
func (c *Client) ClusterProtection(ctx context.Context) (Protection, error) {
	var reply protectionJSON
	err := c.readJSON(ctx, get("cluster_configs", "/cluster/configs"), &reply)
	return Protection(strings.ToUpper(cmp.Or(reply.ShortMode, reply.Mode))), err
}

// ServerProtection returns the mode that a server began with. It asks the server's admin port.
func (c *Client) ServerProtection(ctx context.Context, server string) (Protection, error) {
	settings, err := settingsOf[protectionJSON](ctx, c, server)
	return Protection(strings.ToUpper(settings.Mode)), err
}
