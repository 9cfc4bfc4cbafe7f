#!/usr/bin/env bash
# Keeps the Python environment of the tests, the linters and the benchmarks equal to requirements-dev.txt.
# `python-env.sh NAME` adds requirements-NAME.txt.
set -euo pipefail

[[ ${TAMIS_SETUP:-1} != 0 ]] || exit 0
root=$(dirname "$0")/..
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tamis
venv=$cache/venv

# A second caller waits for the first, so the installation can be started early in the background.
mkdir -p "$cache"
exec 9>"$cache/venv.lock"
flock 9

if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
  if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "The tests need Python 3.11 or later as python3." >&2
    exit 1
  fi
  python3 -m venv --clear "$venv"
fi

for name in dev "$@"; do
  if ! cmp --silent "$root/requirements-$name.txt" "$venv/installed-$name.txt"; then
    echo "Installing requirements-$name.txt into $venv (about 6 GB with PyTorch)" >&2
    # seqeval has no wheel, and builds only in an environment of its own.
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --use-pep517 \
      --requirement "$root/requirements-$name.txt" --constraint "$root/requirements-dev.txt"
    cp "$root/requirements-$name.txt" "$venv/installed-$name.txt"
  fi
done
