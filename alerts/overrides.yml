# Thresholds of single tables. The names are those under THE THRESHOLDS in rules.yml.
# Add a `cluster` label to confine an override to one cluster.
groups:
  - name: pinot-guard-overrides
    rules:
      - record: pinot_guard:override
        labels: {table: example_nightly_load, threshold: lag_records}
        expr: vector(5000000)
