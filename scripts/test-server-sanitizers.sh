#!/usr/bin/env bash
# Runs the server's tests under ThreadSanitizer, then under AddressSanitizer and UndefinedBehaviorSanitizer;
# `thread` or `address` picks one. libgomp gives false reports, so oneDNN is never called: the batcher's tests
# use the reference back end, and the others that or our own kernels.
set -euo pipefail
cd "$(dirname "$0")/.."

export TAMIS_PRODUCTS=own
scripts/install-packages.sh build test
for sanitizer in ${1:-thread address}; do
  if [[ $sanitizer == thread ]]; then
    folder=build-threads
    cmake --log-level=WARNING --preset sanitize -B $folder -DTAMIS_SANITIZE=OFF -DCMAKE_CXX_FLAGS=-fsanitize=thread
  else
    folder=build-sanitize
    cmake --log-level=WARNING --preset sanitize
  fi
  cmake --build $folder --target tamis server_test
  # g++ 12's sanitizers cannot place their shadow memory under some kernels' address randomization.
  setarch -R $folder/tests/server_test
  TAMIS_SERVER_BIN=$PWD/$folder/bin/tamis setarch -R "${XDG_CACHE_HOME:-$HOME/.cache}/tamis/venv/bin/pytest" \
    tests/cli/test_serve_{protocol,limits,load}.py
done
