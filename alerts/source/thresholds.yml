# Present while every shard's exporter can list the tables. Only then does a missing series mean that a table is gone.
# The series of an exporter that stopped while Prometheus was down linger for 5 min, so `up` is asked too.
- record: pinot_guard:sighted
  expr: |
    count by (${cluster}) (
      count by (${cluster}, shard) (
        pinot_exporter_shards and ignoring (shard) pinot_up == 1 unless ignoring (shard) up{job=~".*pinot-exporter.*"} == 0
      )
    )
      >= max by (${cluster}) (pinot_exporter_shards)

# When each table was last seen, or -1 once it is forgotten. That happens:
# - after a day, while the exporter is down or blind;
# - after 2 min in which the tables could be listed, and it was not among them;
# - when its cluster has no exporter any more, and it shows under cluster labels that are new.
- record: pinot_guard:last_seen
  expr: |
    max by (${table}) (pinot_table_status) * time()
    or (
      (last_over_time(pinot_guard:last_seen[1h]) >= 0 > time() - 86400)
      unless (
        last_over_time(pinot_guard:last_seen[1h]) < time() - 120
        and on (${cluster}) pinot_guard:sighted
        and on (${cluster}) pinot_guard:sighted offset 2m
      )
      unless (
        (last_over_time(pinot_guard:last_seen[1h]) unless on (${cluster}) (pinot_exporter_shards or up{job=~".*pinot-exporter.*"}))
        and on (table) (pinot_table_status unless on (${cluster}) last_over_time(pinot_exporter_shards[1h] offset 10m))
      )
    )
    or (last_over_time(pinot_guard:last_seen[1h]) >= 0) * 0 - 1

- record: pinot_guard:tables
  expr: pinot_guard:last_seen >= 0

# Each table's team and tier. They are kept while the exporter cannot say, since an alert whose labels change starts again.
# After a restart of Prometheus, a series with old labels lingers. So here, in the links and in pinot_guard:repair the value is a time, and the latest is used.
- record: pinot_guard:owner
  expr: |
    topk by (${table}) (1, max by (${table}, team, tier) (pinot_table_owner_info)) * time()
    or on (${table}) (
      topk by (${table}) (1, pinot_guard:owner)
      and on (${table}) pinot_guard:tables
      unless on (${table}) pinot_table_last_poll_success_timestamp_seconds
    )

# PromQL cannot join many tables to many thresholds, and one long `or` costs more than a rule for each threshold.
- record: pinot_guard:table_default
  each_threshold: of_tables
  expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="${.threshold}"})

- record: pinot_guard:fleet_threshold
  each_threshold: of_fleet
  expr: max(pinot_guard:override{threshold="${.threshold}"}) or max(pinot_guard:default_threshold{threshold="${.threshold}"})

- record: pinot_guard:given_overrides
  expr: max by (threshold, cluster, table, team, tier) (label_replace(pinot_guard:override, "table", "$1", "table", "(.+)_REALTIME"))

# A table that has a stall_seconds of its own keeps that wait for a proved stall too.
- record: pinot_guard:all_overrides
  expr: pinot_guard:given_overrides or label_replace(pinot_guard:given_overrides{threshold="stall_seconds"}, "threshold", "proved_seconds", "", "")

# A 0 for each table, of the thresholds that have any override. The joins below read only these.
- record: pinot_guard:overridable
  expr: (pinot_guard:table_default and on (threshold) pinot_guard:all_overrides) * 0

# The same with the table's team and tier, of the thresholds that a team or a tier overrides.
- record: pinot_guard:owned
  expr: |
    (pinot_guard:overridable and on (threshold) pinot_guard:all_overrides{table=""})
      * on (${table}) group_left (team, tier) topk by (${table}) (1, pinot_guard:owner) ^ 0

# The first that is there wins: the table's own, its team's in its tier, its team's, its tier's, the default.
- record: pinot_guard:threshold
  expr: |
    pinot_guard:overridable + on (threshold, cluster, table) group_left () max without (team, tier) (pinot_guard:all_overrides{table!=""})
    or pinot_guard:overridable + on (threshold, table) group_left () max without (team, tier) (pinot_guard:all_overrides{table!="", cluster=""})
    or max without (team, tier) (
      pinot_guard:owned + on (threshold, cluster, team, tier) group_left () pinot_guard:all_overrides{table="", cluster!="", team!="", tier!=""}
      or pinot_guard:owned + on (threshold, team, tier) group_left () pinot_guard:all_overrides{table="", cluster="", team!="", tier!=""}
      or pinot_guard:owned + on (threshold, cluster, team) group_left () pinot_guard:all_overrides{table="", cluster!="", team!="", tier=""}
      or pinot_guard:owned + on (threshold, team) group_left () pinot_guard:all_overrides{table="", cluster="", team!="", tier=""}
      or pinot_guard:owned + on (threshold, cluster, tier) group_left () pinot_guard:all_overrides{table="", cluster!="", team="", tier!=""}
      or pinot_guard:owned + on (threshold, tier) group_left () pinot_guard:all_overrides{table="", cluster="", team="", tier!=""}
    )
    or pinot_guard:table_default

# The overrides that change no threshold, with the first reason that fits. Until some table is known, nothing shows that.
- record: pinot_guard:ignored_overrides
  expr: |
    (
      label_replace(pinot_guard:given_overrides unless on (threshold) pinot_guard:default_threshold, "why", "names no threshold that exists", "", "")
      or ignoring (why) label_replace(pinot_guard:given_overrides{table="", team="", tier=""}, "why", "has no table, team or tier", "", "")
      or ignoring (why) label_replace(pinot_guard:given_overrides{threshold="objective_ratio"} >= 1, "why", "must be less than 1, such as 0.99", "", "")
      or ignoring (why) label_replace(
        pinot_guard:given_overrides
        unless on (cluster, table) (max by (cluster, table) (pinot_guard:tables) or max by (table) (pinot_guard:tables))
        unless on (cluster, table, team, tier) (
          max by (cluster, team, tier) (pinot_guard:owner) or max by (cluster, team) (pinot_guard:owner) or max by (cluster, tier) (pinot_guard:owner)
          or max by (team, tier) (pinot_guard:owner) or max by (team) (pinot_guard:owner) or max by (tier) (pinot_guard:owner)
        ),
        "why", "matches no table: its labels must be exact, with no list or pattern", "", ""
      )
    )
    unless on (threshold) pinot_guard:fleet_threshold
    and on () pinot_guard:tables

# The base addresses of the alerts' links. The remediator gives its own, and overrides.yml the others.
- record: pinot_guard:page
  expr: |
    topk by (${cluster}) (1, max by (${cluster}, url) (label_replace(pinot_remediator_page_info, "url", "$1", "url", "(.*?)/*"))) * time()
    or on (${cluster}) topk by (${cluster}) (1, pinot_guard:page) and on (${cluster}) pinot_guard:tables

- record: pinot_guard:grafana
  expr: topk(1, max by (url) (label_replace(pinot_guard:address{of="grafana"}, "url", "$1", "url", "(.*?)/*"))) * time()

- record: pinot_guard:docs
  expr: |
    topk(1, max by (url) (label_replace(pinot_guard:address{of="docs"}, "url", "$1", "url", "(.*?)/*"))) * time()
    or on () topk(1, max by (url) (label_replace(pinot_guard:page, "url", "$1/docs", "url", "(.*)")))
    or on () label_replace(vector(time()), "url", "http://pinot-remediator:9781/docs", "", "")
