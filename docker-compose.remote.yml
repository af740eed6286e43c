# Measure workers and a Triton of their own, on another machine of the private network.
# Copy the hub's .env here; its PRIVATE_IP stays the hub's. Add docker-compose.gpu.yml for a GPU.
name: topline-remote

services:
  triton:
    extends: {file: docker-compose.yml, service: triton}

  measure:
    build: {context: ., dockerfile: cli/Dockerfile}
    command: [topline, worker, measure, --alive-file=/tmp/alive]
    user: "10001"
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    logging: {driver: local}
    stop_grace_period: 50s
    environment:
      TOPLINE_DATABASE_URL: postgresql://topline:${POSTGRES_PASSWORD:?}@${PRIVATE_IP:?}:5432/topline
      TOPLINE_REDIS_URL: redis://:${REDIS_PASSWORD:?}@${PRIVATE_IP}:6379/0
      TOPLINE_TRITON_ADDRESS: triton:8001
      TOPLINE_STORE_URL: s3://clips
      FSSPEC_S3_ENDPOINT_URL: http://${PRIVATE_IP}:8333
      AWS_ACCESS_KEY_ID: topline
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?}
    healthcheck:
      test: [CMD-SHELL, "find /tmp/alive -mmin -2 | grep -q ."]
      interval: 10s
      start_period: 60s

  models:
    extends: {file: docker-compose.yml, service: models}

volumes:
  models:
