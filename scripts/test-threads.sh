#!/usr/bin/env bash
# Runs the server's tests under ThreadSanitizer. libgomp gives false reports, so oneDNN is never called: the
# C++ tests use the reference back end, and the others that or our own kernels.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh build test
cmake --log-level=WARNING --preset debug -B build-threads -DCMAKE_CXX_FLAGS_DEBUG="-O1 -g1 -fsanitize=thread"
cmake --build build-threads --target tamis server_test

# g++ 12's ThreadSanitizer cannot place its shadow memory under some kernels' address randomization.
setarch -R build-threads/tests/server_test
TAMIS_PRODUCTS=own TAMIS_SERVER_BIN=$PWD/build-threads/bin/tamis \
  setarch -R "${XDG_CACHE_HOME:-$HOME/.cache}/tamis/venv/bin/pytest" tests/cli/test_serve_{protocol,limits,load,reload}.py
