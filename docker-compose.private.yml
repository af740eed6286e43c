# Opens the platform to workers on other machines, and moves clips into an S3-style store.
# PRIVATE_IP in .env is this machine's address on a network that only those machines are on:
# nothing here is encrypted, and Triton takes no password.
x-store: &store
  environment:
    TOPLINE_STORE_URL: s3://clips
    FSSPEC_S3_ENDPOINT_URL: http://s3:8333
    AWS_ACCESS_KEY_ID: topline
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?}

services:
  postgres:
    ports: ["${PRIVATE_IP:?set it in .env}:5432:5432"]
  redis:
    ports: ["${PRIVATE_IP}:6379:6379"]
  triton:
    ports: ["${PRIVATE_IP}:8001:8001"]

  s3:
    image: chrislusf/seaweedfs:4.18
    user: "1000"
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    logging: {driver: local}
    environment:
      AWS_ACCESS_KEY_ID: topline
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?}
    # Only the S3 port asks for the key, so the others stay on the container's loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -master.port=9333
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.port=8080
      - -volume.max=0
      - -filer.port=8888
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    ports: ["${PRIVATE_IP}:8333:8333"]
    volumes: [s3:/data]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 10s
      start_period: 60s

  migrate:
    <<: *store
    depends_on:
      s3: {condition: service_healthy}
  api: *store
  measure: *store
  estimate: *store
  housekeeping: *store

volumes:
  s3:
