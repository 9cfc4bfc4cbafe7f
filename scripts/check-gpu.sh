#!/usr/bin/env bash
# On a machine with a GPU: builds the CUDA and NCCL modules with nvcc and g++ alone, loads them as Tamis does, checks
# them, runs compute-sanitizer, and times them beside PyTorch. The modules that `make` has built are checked too.
# It downloads nothing. $PYTHON (default: python3) needs torch and transformers.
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
release=$(sed -n 's/^project(.* VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)
toolkit=$(dirname "$(realpath "$(command -v nvcc)")")/..
common=(src/tensor/*.cpp)
own=(bench/gpu/*.cpp src/autograd/*.cpp src/backend/{conformance,reference}/*.cpp src/backend/cuda/loader.cpp
  src/model/{network,post_norm_encoder,tensor_table}.cpp src/train/optimizer.cpp)
mapfile -t host < <(printf '%s\n' src/backend/cuda/*.cpp | grep -v /loader.cpp)
export TAMIS_CUDA_MODULE=$PWD/$out/libtamis-cuda.so

compile() {
  nvcc -std=c++20 -O2 -lineinfo --expt-relaxed-constexpr -arch="$architecture" -Iinclude -Isrc -Itests \
    -DTAMIS_VERSION="\"$release\"" -Xcompiler=-fPIC,-fno-strict-aliasing -MD -c "$1" -o "$out/${1//\//-}.o"
}

compile_all() { printf '%s\n' "$@" | xargs -P "${JOBS:-$(nproc)}" -n 1 bash -c 'compile "$0"'; }

objects() { for source in "$@"; do echo "$out/${source//\//-}.o"; done; }

# link_module NAME LIBRARY SOURCES... links as CMake does: each module has a CUDA runtime of its own.
link_module() {
  nvcc -shared -arch="$architecture" $(objects "${@:3}" "${common[@]}") -l"$2" -o "$out/libtamis-$1.so" \
    -Xlinker=--no-undefined,--exclude-libs=ALL,-rpath="$toolkit/lib64:$toolkit/lib"
}

build() {
  export -f compile
  export out release architecture=native
  [[ -z $dry_run ]] || architecture=sm_90
  rm -rf $out && mkdir $out
  compile_all src/backend/cuda/kernels.cu "${host[@]}" "${own[@]}" "${common[@]}" &&
    link_module cuda cublasLt src/backend/cuda/kernels.cu "${host[@]}" &&
    g++ $(objects "${own[@]}" "${common[@]}") -ldl -pthread -o $program
}

build_nccl() { compile src/cluster/nccl_adder.cpp && link_module nccl nccl src/cluster/nccl_adder.cpp; }

# With no GPU, NVIDIA's own runtime must be the one that says so.
load_without_gpu() { { CUDA_VISIBLE_DEVICES="" $program quick 2>&1 || true; } | grep "no CUDA device"; }

simulate() {
  TAMIS_CUDA_MODULE=$PWD/$out/libtamis-cuda-simulated.so
  compile_all tests/backend/simulated/*.cpp &&
    g++ -shared $(objects tests/backend/simulated/*.cpp "${host[@]}" "${common[@]}") -lboost_context -o "$TAMIS_CUDA_MODULE"
}

# add_up MODULE starts a rank on each of the first two GPUs, or on the only one.
add_up() {
  local gpus rank ranks=() status=0 meeting
  IFS=, read -ra gpus <<<"${CUDA_VISIBLE_DEVICES:-$(nvidia-smi --query-gpu=uuid --format=csv,noheader | paste -sd,)}"
  gpus=("${gpus[@]:0:2}")
  echo "ranks: ${#gpus[@]}"
  meeting=$(mktemp -d -p $out)
  for rank in "${!gpus[@]}"; do
    CUDA_VISIBLE_DEVICES=${gpus[rank]} timeout 40 $program nccl "$1" "$rank" ${#gpus[@]} "$meeting" &
    ranks+=($!)
  done
  for rank in "${ranks[@]}"; do wait "$rank" || status=1; done
  ((status == 0 && ${#gpus[@]} > 0))
}

check_nccl() {
  if [[ -n $dry_run ]]; then step "$1, loaded" $program nccl "$2"; else step "$1, sums" add_up "$2"; fi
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
if [[ -n $dry_run && $failed == 0 ]]; then
  step "CUDA module, loaded" load_without_gpu
  step "simulated GPU" simulate
fi
if [[ $failed == 0 ]]; then
  if [[ -z $dry_run ]]; then
    nvidia-smi --query-gpu=name,driver_version --format=csv,noheader || true
    step conformance timeout 60 $program check
    if [[ -e build/bin/libtamis-cuda.so ]]; then
      step "make's CUDA module" env TAMIS_CUDA_MODULE="$PWD/build/bin/libtamis-cuda.so" timeout 60 $program check
    fi
  else
    step "conformance, the small cases" $program quick
  fi
  if nvcc -E -x c++ -include nccl.h /dev/null >/dev/null 2>&1; then
    step "NCCL module, built" build_nccl
    check_nccl "NCCL module" $out/libtamis-nccl.so
    [[ ! -e build/bin/libtamis-nccl.so ]] || check_nccl "make's NCCL module" build/bin/libtamis-nccl.so
  else
    summary+=("NCCL: skipped, since nvcc finds no nccl.h")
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
