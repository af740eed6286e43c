# Run scripts/make-secrets.sh HOST first. docs/deploy.md has the rest.
name: topline

x-service: &service
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  logging: {driver: local}

x-often: &often {interval: 10s, timeout: 5s, retries: 6, start_period: 60s}

x-settings: &settings
  TOPLINE_DATABASE_URL: postgresql://topline:${POSTGRES_PASSWORD:?run scripts/make-secrets.sh}@postgres:5432/topline
  TOPLINE_REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0
  TOPLINE_TRITON_ADDRESS: triton:8001
  TOPLINE_STORE_URL: /var/lib/topline/clips
  TOPLINE_STORE_MAX_GB: ${STORE_MAX_GB:-20}
  TOPLINE_STORE_MAX_DAYS: ${STORE_MAX_DAYS:-90}
  TOPLINE_API_URL: https://${TOPLINE_HOST:?}:8443
  TOPLINE_API_CERTIFICATE: ${PINNED_CERTIFICATE-/var/lib/topline/tls/${TOPLINE_HOST}.pem}

x-topline: &topline
  <<: *service
  user: "10001"
  environment: *settings
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-build: &build
  context: .
  additional_contexts: {topline: "service:migrate"}

x-worker: &worker
  <<: *topline
  build: {<<: *build, dockerfile: workers/Dockerfile}
  volumes: [clips:/var/lib/topline/clips]
  stop_grace_period: 50s
  healthcheck:
    <<: *often
    test: [CMD-SHELL, "find /tmp/alive -mmin -2 | grep -q ."]

services:
  postgres:
    <<: *service
    image: postgres:17.7-trixie
    user: postgres
    environment:
      POSTGRES_USER: topline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
      POSTGRES_INITDB_ARGS: --data-checksums
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    shm_size: 256mb
    volumes: [postgres:/var/lib/postgresql/data]
    stop_grace_period: 60s
    healthcheck:
      <<: *often
      # Over TCP, because the image's first, temporary server listens on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=topline]

  redis:
    <<: *service
    image: redis:7.4.7-alpine
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    command:
      - sh
      - -c
      - >-
        echo "requirepass $$REDISCLI_AUTH" >/tmp/redis.conf &&
        exec redis-server /tmp/redis.conf --bind 0.0.0.0 --port 6379 --dir /data --appendonly yes
        --auto-aof-rewrite-min-size 512mb --rdbcompression no
        --save "" --maxmemory ${REDIS_MAX_MB:-2048}mb --maxmemory-policy noeviction
    volumes: [redis:/data]
    healthcheck:
      <<: *often
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]

  triton:
    <<: *service
    image: nvcr.io/nvidia/tritonserver:25.10-py3
    user: "1000"
    command:
      - tritonserver
      - --model-repository=/models
      - --model-repository=/added
      - --model-control-mode=poll
      - --repository-poll-secs=10
      - --http-address=0.0.0.0
      - --http-port=8000
      - --grpc-address=0.0.0.0
      - --grpc-port=8001
      - --metrics-port=8002
      # Workers then reconnect each minute, and so spread over replicas that were added.
      - --grpc-max-connection-age=60000
      - --grpc-max-connection-age-grace=30000
    volumes: [./triton_models:/models:ro, models:/added:ro]
    healthcheck:
      <<: *often
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8000/v2/health/ready"]

  migrate:
    <<: *topline
    build: {context: ., dockerfile: cli/Dockerfile}
    restart: on-failure
    command: [topline, migrate, "--host=${TOPLINE_HOST}"]
    environment:
      <<: *settings
      TOPLINE_GRAFANA_DATABASE_PASSWORD: ${GRAFANA_DATABASE_PASSWORD:?}
    volumes: [clips:/var/lib/topline/clips, tls:/var/lib/topline/tls]
    depends_on:
      postgres: {condition: service_healthy}

  models:
    <<: *service
    user: "10001"
    build:
      context: .
      dockerfile: cli/Dockerfile
      args: {EXTRAS: "s3,clouds,train"}
    # Nothing waits for it: passages are weighed without ResNet50 until it is there.
    restart: "on-failure:3"
    command: [topline, models, export, resnet50]
    environment:
      <<: *settings
      HF_HOME: /tmp/huggingface
    volumes: [models:/var/lib/topline/models]

  api:
    <<: *topline
    build: {<<: *build, dockerfile: api/Dockerfile}
    command:
      - topline
      - api
      - --listen=0.0.0.0
      - --port=8443
      - --certificate=/var/lib/topline/tls/${TOPLINE_HOST}.pem
      - --key=/var/lib/topline/tls/${TOPLINE_HOST}.key
    ports: ["8443:8443"]
    volumes: [clips:/var/lib/topline/clips:ro, tls:/var/lib/topline/tls:ro]
    stop_grace_period: 15s
    healthcheck:
      <<: *often
      test: [CMD, python, -c, "import httpx; httpx.get('https://127.0.0.1:8443/health', verify=False).raise_for_status()"]

  measure:
    <<: *worker
    command: [topline, worker, measure, --alive-file=/tmp/alive]

  estimate:
    <<: *worker
    command: [topline, worker, estimate, --alive-file=/tmp/alive]

  calibrate:
    <<: *worker
    command: [topline, worker, calibrate, --alive-file=/tmp/alive]

  housekeeping:
    <<: *worker
    environment:
      <<: *settings
      TOPLINE_SMTP_URL: ${SMTP_URL:-}
      TOPLINE_MAIL_FROM: ${MAIL_FROM:-}
    command: [topline, worker, housekeeping, --alive-file=/tmp/alive]

  monitor:
    <<: *topline
    build: {<<: *build, dockerfile: monitoring/Dockerfile}
    command: [topline, monitor, --listen=0.0.0.0, --port=9400]
    healthcheck:
      <<: *often
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:9400/metrics').raise_for_status()"]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    user: nobody
    command:
      - --config.file=/etc/topline/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=30d
      - --web.listen-address=0.0.0.0:9090
    volumes: [./monitoring/topline_monitoring/prometheus:/etc/topline:ro, prometheus:/prometheus]
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    user: nobody
    command:
      - --config.file=/etc/topline/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.listen-address=0.0.0.0:9093
      - --cluster.listen-address=
    volumes: [./monitoring/topline_monitoring/prometheus:/etc/topline:ro, alertmanager:/alertmanager]
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9093/-/ready"]

  grafana:
    <<: *service
    image: grafana/grafana:12.3.0
    user: "472"
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?}
      GF_USERS_ALLOW_SIGN_UP: "false"
      GF_AUTH_ANONYMOUS_ENABLED: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_SNAPSHOTS_EXTERNAL_ENABLED: "false"
      GF_PUBLIC_DASHBOARDS_ENABLED: "false"
      TOPLINE_GRAFANA_DATABASE_PASSWORD: ${GRAFANA_DATABASE_PASSWORD:?}
    # It shows every farm over plain HTTP, so it is reached through an SSH tunnel.
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./monitoring/topline_monitoring/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./monitoring/topline_monitoring/grafana/dashboards:/etc/topline/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

  farm:
    <<: *topline
    profiles: [simulated]
    build: {<<: *build, dockerfile: capture/Dockerfile}
    # The API's certificate is also good for localhost.
    network_mode: service:api
    environment:
      <<: *settings
      TOPLINE_API_URL: https://localhost:8443
    command:
      - sh
      - -ec
      - |
        topline farm add "Simulated farm"
        topline device revoke race --farm "Simulated farm" || true
        topline device add race --farm "Simulated farm" --source simulator --spool spool >/tmp/capture.toml
        echo "keep_days = 0" | cat - /tmp/capture.toml >/tmp/agent.toml
        exec topline capture --config /tmp/agent.toml
    volumes: [tls:/var/lib/topline/tls:ro]
    depends_on:
      api: {condition: service_healthy}
    healthcheck:
      <<: *often
      test: [CMD, test, -e, /tmp/spool/clocks.json]

volumes:
  alertmanager:
  clips:
  grafana:
  models:
  postgres:
  prometheus:
  redis:
  tls:
