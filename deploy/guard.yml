# The config file of both programs, with every default. All of it is optional; docs/configuration.md explains each key.

# controller:
#   authorization: {credentials_file: controller-token}
#   tls_config: {ca_file: ca.pem}
# broker:
#   basic_auth: {username: guard, password_file: broker-password}

kafka:
  enabled: false

diagnosis:
  commit_grace: 5m
  restart_grace: 10m
  resume_grace: 2m
  marker_lag: 10

# owners:
#   - {match: orders.*, team: checkout, tier: gold}

# accepted_losses:
#   - {table: orders, partition: 0, offsets: 1000 to 1999}

remediation:
  dry_run: false
  remedies: [stand-down, reset, force-commit, validate, resume, pause-resume, reload, upload]
  cooldown: 15m
  budget: 3
  budget_window: 24h
  max_replay_age: 0s
  replay_dedup: false
  pause_without_comment: false
  max_concurrent: 2
  max_concurrent_after_storm: 24
  storm_tables: 5
  storm_window: 10m
  keep_incidents: 5000
  restart:
    budget: 3
    budget_window: 24h
    timeout: 30m
