#!/usr/bin/env bash
# Cross-compiles for 64-bit ARM, then runs the back end's tests and short trainings under qemu-user on three cores.
set -euo pipefail
cd "$(dirname "$0")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/tamis
export TAMIS_ARM_ROOT=$cache/arm64
scripts/arm-root.sh "$TAMIS_ARM_ROOT" || {
  (($? == 77)) || exit 1
  echo "SKIPPED: the ARM build. It needs x86-64, apt-get, and TAMIS_SETUP not set to 0." >&2
  exit 0
}
scripts/install-packages.sh build test
scripts/python-env.sh

# The unpacked tools' own libraries.
export LD_LIBRARY_PATH=$TAMIS_ARM_ROOT/usr/lib/x86_64-linux-gnu${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
# Only the back end is optimised, which saves most of the time.
cmake --log-level=WARNING --no-warn-unused-cli --preset release -B build-arm --toolchain cmake/Arm64.cmake \
  -DCMAKE_BUILD_TYPE=None -DTAMIS_OPTIMISE_BACKEND=ON -DTAMIS_WERROR=ON -DTAMIS_CUDA=OFF -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON
cmake --build build-arm --target tamis backend_test

TAMIS_BIN=build-arm/bin/tamis "$cache/venv/bin/pytest" tests/parity/on_arm.py "$@"
