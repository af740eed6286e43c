#!/bin/sh
# Installs whichever of the system programs that Topline runs are missing.
# Arguments are further Debian packages.
set -eu

if command -v dpkg-query >/dev/null; then
    missing=""
    for package in postgresql redis-server libusb-1.0-0 python3-venv libpython3-dev "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing="$missing $package"
    done
    [ -n "$missing" ] || exit 0
    [ "$(id -u)" = 0 ] && sudo="" || sudo="sudo"
    echo "Installing$missing"
    $sudo apt-get update -qq
    # shellcheck disable=SC2086
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
elif command -v brew >/dev/null; then
    brew list postgresql@17 redis >/dev/null 2>&1 || brew install postgresql@17 redis
else
    for program in postgres redis-server; do
        command -v "$program" >/dev/null || {
            echo "Install $program, for example from conda-forge, and put it on PATH." >&2
            exit 1
        }
    done
fi
