#!/bin/sh
# Writes .env for Docker Compose, with new passwords. The argument is the name that farms will use.
set -eu
cd "$(dirname "$0")/.."
[ $# = 1 ] || { echo "usage: $0 HOST" >&2; exit 2; }
[ ! -e .env ] || { echo ".env exists, and the volumes depend on its passwords; edit it" >&2; exit 2; }
umask 077
{
    echo "TOPLINE_HOST=$1"
    for name in POSTGRES_PASSWORD REDIS_PASSWORD GRAFANA_PASSWORD GRAFANA_DATABASE_PASSWORD S3_SECRET; do
        echo "$name=$(openssl rand -hex 24)"
    done
} >.env
echo "Wrote .env. Grafana's sign-in is admin, with its GRAFANA_PASSWORD."
