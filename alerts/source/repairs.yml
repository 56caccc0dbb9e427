- alert: PinotStormBrake
  expr: max by (${cluster}) (last_over_time(pinot_remediator_storm[1m])) == 1
  severity: warning
  summary: Many tables have failed together, so the remediator has stopped repairing
  check: Remove the common cause, then run pinot-remediator release --storm. pinot-remediator status lists the tables that wait.
  description: Failures that come together have a common cause, which no repair of one table removes. One table is tried when the brake lifts.

- alert: PinotHoldForgotten
  expr: |
    time() - min by (${cluster}, tables, owner) (
      pinot_remediator_hold_since_timestamp_seconds unless pinot_remediator_hold_expiry_timestamp_seconds
    ) > scalar(pinot_guard:fleet_threshold{threshold="hold_seconds"})
  keep_firing_for: 2m
  severity: warning
  summary: >-
    Repairs of {{ or $labels.tables "all tables" }} have been on hold for {{ humanizeDuration $value }}{{ with $labels.owner }}, for {{ . }}{{ end }}
  check: Ask the hold's owner, then run pinot-remediator release{{ with $labels.tables }} {{ reReplaceAll `[^\w.-]` `\$0` . }}{{ end }}, or set the hold again with an expiry.
  description: A person stopped automatic repairs, with no expiry, and has not released them.

- alert: PinotRepairFailed
  table_expr: |
    max by (${table}) (
      last_over_time(pinot_remediator_open_incident{outcome="failed"}[1m])
      or last_over_time(pinot_remediator_open_incident{refusal=~"same_offset|budget_spent|cooldown"}[1m])
    )
  severity: warning
  summary: "A repair of {{ $labels.table }} did not work, or did not last"
  cause: ${stallCause}
  check: ${nextStep}
  broker_rows: ${brokerRows}
  remediation: ${remediation}
  description: The remediator has tried a cure, and the table is still stalled or has stalled again. It needs a person.
  exception: ${exception}
  log: ${logSearch}

- alert: PinotReplicaShort
  table_expr: max by (${table}) (last_over_time(pinot_remediator_open_incident{refusal="replica_short"}[1m]))
  severity: warning
  summary: "{{ $labels.table }} has a partition that is a replica short"
  partitions: ${stalledPartitions}
  check: The incident names the server and the cause. Remove the cause, then run pinot-remediator heal ${tableArgument}. Do not commit the segment before that.
  remediation: ${remediation}
  description: A replica that keeps stalling is left out of routing. Its peer answers every query, and is now the only copy of the newest rows.

- alert: PinotReplicaStuck
  table_expr: max by (${table}) (last_over_time(pinot_remediator_open_incident{refusal="replica_stuck"}[1m]))
  severity: critical
  summary: "A server of {{ $labels.table }} needs a restart before the table's next commit"
  partitions: ${stalledPartitions}
  check: The incident names the server, and says whether its restart is safe. Do not commit the segment before that.
  remediation: ${remediation}
  description: A replica is out of routing, but its consumer thread does not end. After the next commit, queries will reach it again and lack rows.

# The remediator keeps this series until the rows are back, or a person acknowledges the table. The hour rides out its being down.
- alert: PinotRepairLostRows
  table_expr: |
    max by (${table}) (
      pinot_remediator_shortfall_rows{when="before"}
      or last_over_time(pinot_remediator_shortfall_rows{when="before"}[1h]) unless on (${cluster}) pinot_remediator_live
    )
  severity: critical
  summary: >-
    A repair of {{ $labels.table }} lost rows: a segment held {{ printf "%.0f" $value }}
    {{- range ${ofTable "topk(1, pinot_remediator_shortfall_rows{when='after', %s})"} -}}
    , and afterwards a replica of {{ .Labels.segment }} held {{ if lt .Value $value }}{{ printf "%.0f" .Value }} of them{{ else }}other rows in their place{{ end }}{{ end }}
  check: Every repair of the table is stopped. Do not reset, commit or restart anything, as another replica may still hold the rows. Save them with a query, then run pinot-remediator ack ${tableArgument}.
  description: After a repair, a replica held fewer rows than before it. Another replica may still have them.

# The remediator keeps this series too until a person acknowledges the table. While it is down, the rule holds its own last result, for an hour.
- record: pinot_guard:when_server_not_back
  expr: |
    max by (${table}, server) (pinot_remediator_restarts_stopped == 1)
    or (
      pinot_guard:when_server_not_back
      and on (${cluster}) last_over_time(pinot_remediator_live[1h])
      unless on (${cluster}) pinot_remediator_live
    )

- alert: PinotServerNotBack
  table_expr: pinot_guard:when_server_not_back
  severity: critical
  summary: "{{ $labels.server }} did not come back from its restart"
  check: Every restart is stopped. The incident says what the server lacks. Bring it back, then run pinot-remediator ack ${tableArgument}.
  description: The remediator restarted a server, and did not see it start, load its segments and catch up in time. Its tables may have a replica less.
