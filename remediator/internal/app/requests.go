package app

// pinotRoutes are the values of the route label that the Pinot client gives its requests.
var pinotRoutes = []string{
	"all_segment_metadata", "cluster_configs", "cluster_info", "consuming_segments", "databases", "external_view", "failed_segments", "features", "force_commit",
	"ideal_state", "instance", "instances", "jobs", "live_instances", "pause", "pause_status", "pauseless_debug_info", "query", "reload",
	"reset", "resume", "schema", "segment_debug", "segment_metadata", "table_config", "table_state", "tables", "take_offline",
	"update_table_config", "upload", "validation", "version", "zk",
}
