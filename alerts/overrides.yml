# Your own settings. docs/alerts.md describes them.
groups:
  - name: pinot-guard-overrides
    interval: 15s
    rules:
      # Where people reach Grafana, for the links in alerts. The remediator's address comes from its --web.external-url.
      - record: pinot_guard:address
        labels: {of: grafana, url: "http://localhost:3000"}
        expr: vector(1)
      # Thresholds of a table, a team or a tier. The names are those at the top of rules.yml.
      # Add a `cluster` label to confine an override to one cluster.
      # - record: pinot_guard:override
      #   labels: {table: nightly_load, threshold: lag_records}
      #   expr: vector(5000000)
      # A freshness objective: 99% of the time within objective_seconds, which is 60 unless you override that too.
      # - record: pinot_guard:override
      #   labels: {tier: gold, threshold: objective_ratio}
      #   expr: vector(0.99)
