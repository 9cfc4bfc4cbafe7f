#!/usr/bin/env bash
# Fuzzes each parser, or those named, for FUZZ_SECONDS (300) under the sanitizers. A find lands in
# tests/fuzz/inputs, where `make test` replays it.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh build test fuzz
cmake --log-level=WARNING --preset fuzz >/dev/null
cmake --build build-fuzz --target fuzzer

fuzz() {
  local corpus=build-fuzz/corpus/$1
  mkdir -p "$corpus"
  # Most targets write each input to a file, and would wait on a disk.
  if ! TMPDIR=/dev/shm TAMIS_FUZZ_TARGET=$1 build-fuzz/bin/fuzzer "$corpus" "tests/fuzz/inputs/$1" -max_total_time="${FUZZ_SECONDS:-300}" \
    -max_len=16384 -timeout=10 -malloc_limit_mb=512 -artifact_prefix="tests/fuzz/inputs/$1/" 2>"$corpus.log"; then
    tail -n 60 "$corpus.log"
    return 1
  fi
  echo "$1: $(tail -n 1 "$corpus.log")"
}
export -f fuzz

(($#)) || set -- pickle safetensors tf_index tokenizer table labels path
printf '%s\n' "$@" | xargs -P "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" -I {} bash -c 'fuzz {}'
