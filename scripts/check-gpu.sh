#!/usr/bin/env bash
# On a machine with a GPU: builds the CUDA back end with nvcc and g++ alone, checks it, runs compute-sanitizer on it, and
# times it beside PyTorch. It downloads nothing. $PYTHON (default: python3) needs torch and transformers.
# With --dry-run there need be no GPU: it builds the same, and then runs on the tests' simulated GPU with tiny models.
# With --no-sanitizer the timings get that tool's minutes too.
set -euo pipefail
cd "$(dirname "$0")/.."

case "$*" in
  "") dry_run="" no_sanitizer="" ;;
  --dry-run) dry_run=--dry-run no_sanitizer="since it needs a GPU" ;;
  --no-sanitizer) dry_run="" no_sanitizer="as asked" ;;
  *) echo "usage: $0 [--dry-run | --no-sanitizer]" >&2; exit 2 ;;
esac
command -v nvcc >/dev/null || { echo "nvcc is not on the PATH: install the CUDA toolkit, 12 or later" >&2; exit 2; }

out=build-gpu
program=$out/tamis-gpu
sources=(bench/gpu/*.cpp src/autograd/*.cpp src/backend/{conformance,reference}/*.cpp src/tensor/*.cpp
  src/backend/cuda/{cuda_backend,driver,geometry,launches,matmuls,queue,recording}.cpp src/backend/cuda/kernels.cu
  src/model/{network,post_norm_encoder,tensor_table}.cpp src/train/optimizer.cpp)

compile() {
  nvcc -std=c++20 -O2 -lineinfo --expt-relaxed-constexpr -arch="$architecture" -Iinclude -Isrc -Itests \
    -DTAMIS_VERSION='"check"' -Xcompiler=-fno-strict-aliasing -MD -c "$1" -o "$out/${1//\//-}.o"
}

compile_all() { printf '%s\n' "$@" | xargs -P "${JOBS:-$(nproc)}" -n 1 bash -c 'compile "$0"'; }

build() {
  export -f compile
  export out architecture=native
  [[ -z $dry_run ]] || architecture=sm_90
  rm -rf $out && mkdir $out
  compile_all "${sources[@]}" &&
    nvcc -arch=$architecture $out/*.o -lcublasLt -Xlinker=-rpath="$(dirname "$(realpath "$(command -v nvcc)")")/../lib64" -o $program
}

simulate() {
  rm $out/*kernels.cu.o
  compile_all tests/backend/simulated/*.cpp && g++ $out/*.o -lboost_context -o $program
}

sanitize() {
  # cuBLASLt's kernels are checked for what we pass them, but not for their own barriers.
  local ours=(--kernel-name kns=tamis)
  [[ $1 != memcheck ]] || ours=()
  # We check each call's status ourselves, and cuBLASLt makes calls that it expects to fail.
  timeout 60 compute-sanitizer --tool "$1" --error-exitcode 1 --report-api-errors no "${ours[@]}" $program quick
}

summary=()
failed=0
step() {
  local name=$1 start=$SECONDS outcome=passed
  echo "=== $name"
  "${@:2}" || { outcome=FAILED; failed=1; }
  summary+=("$name: $outcome, in $((SECONDS - start)) s")
}

step build build
[[ -z $dry_run || $failed == 1 ]] || step "simulated GPU" simulate
if [[ $failed == 0 ]]; then
  if [[ -z $dry_run ]]; then
    nvidia-smi --query-gpu=name,driver_version --format=csv,noheader || true
    step conformance timeout 60 $program check
  else
    step "conformance, the small cases" $program quick
  fi
  for tool in memcheck racecheck synccheck; do
    if [[ -z $no_sanitizer ]]; then step $tool sanitize $tool; else summary+=("$tool: skipped, $no_sanitizer"); fi
  done
  # It has what is left of eight minutes.
  [[ -n $dry_run ]] && limit=0 || limit=$((SECONDS < 460 ? 475 - SECONDS : 15))
  step timing env HF_HUB_OFFLINE=1 HF_HUB_DISABLE_PROGRESS_BARS=1 TRANSFORMERS_VERBOSITY=error \
    timeout $limit "${PYTHON:-python3}" bench/gpu.py $program $dry_run
fi
echo "=== summary, after $SECONDS s"
printf '%s\n' "${summary[@]}"
exit $failed
