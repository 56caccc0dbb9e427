package pinottest

import (
	"cmp"
	"maps"
	"net/http"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// ProtectionKey is the setting, of a server or of the cluster, that has the mode of OOM protection.
const ProtectionKey = "pinot.server.instance.ingestion.oom.protection.mode"

// heapProtection is what Pinot 1.6 adds to a cluster.
type heapProtection struct {
	clusterMode pinot.Protection
	isFull      [2]bool // by server
}

// UpgradeTo16 makes the cluster answer as Pinot 1.6 does, with a mode of OOM protection in the cluster's config unless that is unset.
func (c *Cluster) UpgradeTo16(clusterMode pinot.Protection) {
	c.change(func() {
		c.is16 = true
		c.heap.clusterMode = clusterMode
	})
}

// FillHeap makes a server park the consumers of its protected tables, or lets them go on.
func (c *Cluster) FillHeap(server int, isFull bool) {
	c.change(func() { c.heap.isFull[server] = isFull })
}

func (t *Table) isParked(server int) bool {
	c := t.cluster
	if !c.is16 || !c.heap.isFull[server] {
		return false
	}
	mode := cmp.Or(t.spec.Protection, c.heap.clusterMode, pinot.Protection(c.servers[server].settings[ProtectionKey]))
	hasKeys := t.spec.Upsert != "" || t.spec.Dedup
	return mode == "ENABLE" || (mode == "UPSERT_DEDUP_ONLY" && hasKeys)
}

func (c *Cluster) version(*http.Request) any {
	version := "1.5.1"
	switch {
	case c.is16:
		version = "1.6.0-SNAPSHOT"
	case c.Old:
		version = "0.11.0"
	case c.Before15:
		version = "1.4.0"
	}
	return map[string]string{"pinot-controller": version}
}

func (c *Cluster) clusterConfigs(*http.Request) any {
	configs := maps.Clone(c.configs)
	if c.heap.clusterMode != pinot.ProtectionUnset {
		configs[ProtectionKey] = string(c.heap.clusterMode)
	}
	return configs
}
