#!/usr/bin/env bash
# Usage: infra/layout.sh ROOT [install-gpu]
# Installs, under the absolute path ROOT, all that an image adds to its base.
set -euo pipefail
root=${1:?missing ROOT directory}
cd "$(dirname "$0")/.."

make "${2:-install}" DESTDIR="$root" PREFIX=/usr/local
# Built from go.mod, the entry point is always of the binary's own Beam version.
go build -o "$root/opt/apache/beam/boot" github.com/apache/beam/sdks/v2/go/container
