#!/usr/bin/env bash
# Runs clang-tidy on all C++, or on the units whose path matches a pattern: tidy.sh src/hub
set -euo pipefail
cd "$(dirname "$0")/.."

# Most of the time goes to library headers, so each target is read as one unit.
cmake --log-level=WARNING --preset tidy -DTAMIS_PYTHON=ON \
  -DPython_EXECUTABLE="${XDG_CACHE_HOME:-$HOME/.cache}/tamis/venv/bin/python" >/dev/null
units=$(sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' build-tidy/compile_commands.json | sort -u | grep -E "${1:-.}")

echo "clang-tidy on $(wc -l <<<"$units") units"
xargs -d '\n' -n 1 -P "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" clang-tidy --quiet -p build-tidy <<<"$units" 2>&1 |
  sed '/^[0-9]* warnings\{0,1\} generated\.$/d'
