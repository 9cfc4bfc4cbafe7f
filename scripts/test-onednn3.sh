#!/usr/bin/env bash
# Builds against oneDNN 3 from conda-forge and runs the back end's tests. Debian 12 has only 2.6.
set -euo pipefail
cd "$(dirname "$0")/.."

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/tamis/onednn3
if [[ ! -e $prefix/lib/libdnnl.so.3 ]]; then
  if [[ ${TAMIS_SETUP:-1} == 0 ]] || ! command -v micromamba >/dev/null; then
    echo "SKIPPED: the oneDNN 3 build. It needs micromamba, and TAMIS_SETUP not set to 0." >&2
    exit 0
  fi
  echo "Installing oneDNN 3 from conda-forge into $prefix" >&2
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge 'onednn=3.13.*=omp*'
fi

scripts/install-packages.sh build test
# That oneDNN needs the newer libstdc++ that lies beside it.
cmake --log-level=WARNING --preset release -B build-onednn3 -DCMAKE_PREFIX_PATH="$prefix" \
  -DCMAKE_EXE_LINKER_FLAGS="-L'$prefix/lib' -Wl,-rpath,'$prefix/lib'"
cmake --build build-onednn3 --target tests/backend/all

if [[ $(ldd build-onednn3/tests/*_test) != *"$prefix/lib/libdnnl.so.3"* ]]; then
  echo "The back end's tests were not linked to the oneDNN in $prefix." >&2
  exit 1
fi
ctest --test-dir build-onednn3/tests/backend --output-on-failure --no-tests=error
