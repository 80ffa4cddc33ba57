#!/usr/bin/env bash
# Sourced by each part of scripts/check-deploy, which runs it at the top of the project.
set -euo pipefail

work=$(mktemp -d)
# Newest first, since a server may need an earlier one in order to stop.
stop_servers() {
  local pid
  for pid in $(jobs -p | tac); do
    kill "$pid" 2>/dev/null || true
    wait "$pid" || true
  done
}
trap 'stop_servers; rm -rf "$work"' EXIT

passed() { echo "  ok: $*"; }

fail() {
  echo "  FAILED: $*" >&2
  find "$work" -maxdepth 1 -name '*.log' -exec tail --verbose --lines=15 {} + >&2
  exit 1
}

# Usage: eventually WHAT COMMAND...
eventually() {
  local deadline=$((SECONDS + 90))
  until "${@:2}" &>"$work/last-try.log"; do
    ((SECONDS < deadline)) || fail "gave up waiting for $1"
    sleep 0.5
  done
}

# Usage: refused PATTERN COMMAND...
# COMMAND must fail, and say something that matches the extended regular expression.
refused() {
  local said
  if said=$("${@:2}" 2>&1); then fail "this should have been refused: ${*:2}"; fi
  [[ $said =~ $1 ]] || fail "expected /$1/ from ${*:2}, but it said: $said"
}

free_port() {
  python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# The images stay apart from the user's own. These settings need no container engine.
buildah() {
  local store=${WARPMILL_CHECK_DIR:?run this through scripts/check-deploy}/images
  BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker \
    command buildah --root="$store/root" --runroot="$store/run" --storage-driver=vfs "$@"
}
