# Kafka, two workers, the reconciler, Prometheus and Grafana on one machine. See docs/deployment.md.
name: seqtide

x-environment: &environment
  SEQTIDE_BROKER: kafka:19092
  SEQTIDE_HOST: 0.0.0.0
  SEQTIDE_PORT: "6066"

x-seqtide: &seqtide
  build: .
  # Every container reads the same settings, which the reconciler relies on.
  env_file:
    - path: .env
      required: false
  environment: *environment
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    kafka: {condition: service_healthy}

x-worker: &worker
  <<: *seqtide
  command: [worker]
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import os, urllib.request as r; r.urlopen('http://127.0.0.1:' + os.environ['SEQTIDE_PORT'] + '/healthz')
    interval: 10s
    timeout: 5s
    start_period: 30s

services:
  kafka:
    image: apache/kafka:4.4.0
    # The image drops its own defaults once any setting is given.
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: CONTROLLER://:9093,NETWORK://:19092,HOST://:9092
      KAFKA_ADVERTISED_LISTENERS: NETWORK://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,NETWORK:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: NETWORK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: "6"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      # Workers find their checkpoints through group offsets, which by default expire after a week's pause.
      KAFKA_OFFSETS_RETENTION_MINUTES: "5256000"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 20s
      start_period: 60s

  worker-1:
    <<: *worker
    environment:
      <<: *environment
      SEQTIDE_URL: http://worker-1:6066
    ports: ["127.0.0.1:6066:6066"]

  worker-2:
    <<: *worker
    environment:
      <<: *environment
      SEQTIDE_URL: http://worker-2:6066
    ports: ["127.0.0.1:6067:6066"]

  reconciler:
    <<: *seqtide
    command: [reconcile, --every, "${RECONCILE_EVERY:-5m}"]

  simulator:
    <<: *seqtide
    command: [simulate, --rate, "20"]
    profiles: [demo]

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s

  grafana:
    image: grafana/grafana:12.3.1
    # Anyone who reaches the port may view, and there is no account to sign in to.
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/seqtide.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 60s

volumes:
  kafka:
  prometheus:
  grafana:
