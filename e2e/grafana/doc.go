// Package grafana tests what the dashboards show. Our programs watch the simulator, a real Prometheus answers each
// panel's queries, and Grafana's own @grafana/data applies the transformations and field settings. It starts no Pinot.
// Nothing is drawn, so layout and line styles are not checked. Recording rules stand in for six metrics that the scene cannot raise.
package grafana
