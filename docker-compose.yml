# The whole stack, for trying things out. Export PINOT_GUARD_WEBHOOK_KEY and SLACK_WEBHOOK_URL first.
# The remediator starts in dry run; REMEDIATOR_GATES="--auto-remediate --no-dry-run" makes it live.
name: pinot-guard

x-pinot: &pinot
  image: apachepinot/pinot:1.5.1
  restart: unless-stopped
  environment:
    JAVA_OPTS: -Dplugins.dir=/opt/pinot/plugins -Xmx1G
  depends_on:
    pinot-controller: {condition: service_healthy}

services:
  zookeeper:
    image: zookeeper:3.9
    restart: unless-stopped

  kafka:
    image: apache/kafka:3.9.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1

  pinot-controller:
    <<: *pinot
    command: StartController -zkAddress zookeeper:2181 -controllerHost pinot-controller
    depends_on: [zookeeper]
    ports: ["127.0.0.1:9000:9000"]
    healthcheck:
      test: curl -fs http://localhost:9000/health
      interval: 5s
      retries: 60
  pinot-broker:
    <<: *pinot
    command: StartBroker -zkAddress zookeeper:2181 -brokerHost pinot-broker
  pinot-server-0:
    <<: *pinot
    command: StartServer -zkAddress zookeeper:2181 -serverHost pinot-server-0
  pinot-server-1:
    <<: *pinot
    command: StartServer -zkAddress zookeeper:2181 -serverHost pinot-server-1

  pinot-exporter:
    build: .
    restart: unless-stopped
    command: pinot-exporter --pinot.controller-url=http://pinot-controller:9000 --kafka.enabled
    ports: ["127.0.0.1:9780:9780"]

  pinot-remediator:
    build: .
    restart: unless-stopped
    command: >-
      pinot-remediator --pinot.controller-url=http://pinot-controller:9000 --kafka.enabled
      --web.external-url=http://localhost:9781 ${REMEDIATOR_GATES:-}
    environment: [PINOT_GUARD_WEBHOOK_KEY, PINOT_GUARD_READ_KEY, SLACK_WEBHOOK_URL]
    volumes: ["journal:/var/lib/pinot-guard/data"]
    ports: ["127.0.0.1:9781:9781"]
    stop_grace_period: 30s # it lifts its pause before it exits

  prometheus:
    image: prom/prometheus:v2.53.0
    restart: unless-stopped
    # The objectives look back 30 days.
    command: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/prometheus, --storage.tsdb.retention.time=31d]
    volumes: ["./alerts:/etc/prometheus:ro"]
    ports: ["127.0.0.1:9090:9090"]

  alertmanager:
    image: prom/alertmanager:v0.27.0
    restart: unless-stopped
    volumes: ["./alerts:/etc/alertmanager:ro"]
    secrets: [webhook_key, slack_webhook_url]
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    image: grafana/grafana:11.3.0
    restart: unless-stopped
    volumes: ["./dashboards/provisioning:/etc/grafana/provisioning:ro", "./dashboards:/etc/grafana/dashboards:ro"]
    ports: ["127.0.0.1:3000:3000"]

secrets:
  webhook_key: {environment: PINOT_GUARD_WEBHOOK_KEY}
  slack_webhook_url: {environment: SLACK_WEBHOOK_URL}

volumes:
  journal: {}
