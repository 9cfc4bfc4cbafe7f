#!/usr/bin/env bash
# Prints the path of a Python that has TensorFlow or fairseq, and installs it first if need be. Each needs other
# versions of the libraries than the tests' own environment has. Usage: tool-env.sh tensorflow|fairseq
# Status 3 means that it may not or cannot be installed here.
set -euo pipefail

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/tamis/$1
if [[ ! -e $prefix/installed ]]; then
  [[ ${TAMIS_SETUP:-1} != 0 ]] || exit 3
  echo "Installing $1 into $prefix" >&2
  case $1 in
    tensorflow)
      python3 -m venv --clear "$prefix"
      "$prefix/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile tensorflow-cpu==2.22.0 >&2
      ;;
    fairseq)
      command -v micromamba >/dev/null || exit 3
      micromamba create --yes --quiet --no-pyc --prefix "$prefix" --override-channels --channel conda-forge \
        python=3.10 fairseq=0.12.3 'pytorch=2.10.*=cpu*' >&2
      ;;
    *) exit 2 ;;
  esac
  touch "$prefix/installed"
fi
echo "$prefix/bin/python"
