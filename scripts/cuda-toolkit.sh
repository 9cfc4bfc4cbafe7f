#!/usr/bin/env bash
# Prints the folder of a CUDA toolkit: that of the nvcc on the PATH, or else of NVIDIA's wheels, which it installs first.
set -euo pipefail

if nvcc=$(command -v nvcc); then
  dirname "$(dirname "$(realpath "$nvcc")")"
  exit
fi
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/tamis/cuda
root=$prefix/nvidia/cu13
if [[ ! -e $prefix/installed ]]; then
  [[ ${TAMIS_SETUP:-1} != 0 ]] || { echo "There is no nvcc, and TAMIS_SETUP=0 forbids installing it" >&2; exit 3; }
  echo "Installing the CUDA toolkit into $prefix" >&2
  python3 -m venv --clear "$prefix"
  "$prefix/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps --upgrade --target "$prefix" \
    nvidia-cuda-{nvcc,crt}==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-runtime==13.0.96 \
    nvidia-cuda-{cccl,culibos}==13.0.85 nvidia-cublas==13.1.0.3 >&2
  # A wheel cannot hold links.
  ln -s lib "$root/lib64"
  for library in cudart cublas cublasLt; do ln -s "lib$library.so.13" "$root/lib/lib$library.so"; done
  touch "$prefix/installed"
fi
echo "$root"
