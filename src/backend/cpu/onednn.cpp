#include "backend/cpu/onednn.hpp"

#include <omp.h>
#ifdef __aarch64__
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <optional>
#include <unordered_map>

#include "backend/cpu/scratch.hpp"

namespace tamis::cpu {
namespace {

using Memory = dnnl::memory;

// oneDNN sizes its work by the calling thread's OpenMP setting, which belongs to whoever called us.
class OneThread {
 public:
  OneThread() { omp_set_num_threads(1); }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;
  ~OneThread() { omp_set_num_threads(previous_); }

 private:
  int previous_ = omp_get_max_threads();
};

// A matmul and its arguments.
using Compiled = std::pair<dnnl::matmul, std::unordered_map<int, Memory>>;

std::optional<Compiled> compile(const dnnl::engine& engine, const Matrix& a, const Matrix& c) {
  const bool half = a.dtype == DType::bf16;
  const auto type = half ? Memory::data_type::bf16 : Memory::data_type::f32;
  const Memory::desc left({a.rows, a.cols}, type, Memory::dims{a.stride, 1});
  const Memory::desc right = half ? Memory::desc({a.cols, c.cols}, type, Memory::format_tag::BA16a64b2a)
                                  : Memory::desc({a.cols, c.cols}, type, Memory::dims{kPanelWidth, 1});
  const Memory::desc result({c.rows, c.cols}, Memory::data_type::f32, Memory::dims{c.stride, 1});
  dnnl::primitive_attr attributes;
  // The library's own scratch would tie a matmul to the thread that compiled it.
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
#if DNNL_VERSION_MAJOR >= 3
  const dnnl::matmul::primitive_desc plan(engine, left, right, result, attributes, /*allow_empty=*/true);
#else
  const dnnl::matmul::primitive_desc plan(dnnl::matmul::desc(left, right, result), attributes, engine,
                                          /*allow_empty=*/true);
#endif
  if (!plan || std::strstr(plan.impl_info_str(), "ref") != nullptr) return std::nullopt;
  return Compiled{dnnl::matmul(plan),
                  {{DNNL_ARG_SRC, Memory(left, engine, nullptr)},
                   {DNNL_ARG_WEIGHTS, Memory(right, engine, nullptr)},
                   {DNNL_ARG_DST, Memory(result, engine, nullptr)},
                   {DNNL_ARG_SCRATCHPAD, Memory(plan.scratchpad_desc(), engine)}}};
}

}  // namespace

Processor detect_processor() {
#ifdef __x86_64__
  const auto has = [found = static_cast<unsigned>(dnnl::get_effective_cpu_isa())](dnnl::cpu_isa isa) {
    return (found & static_cast<unsigned>(isa)) == static_cast<unsigned>(isa);
  };
  const bool wide = has(dnnl::cpu_isa::avx512_core);
  const auto found = dnnl::get_effective_cpu_isa();
  const bool narrow = found == dnnl::cpu_isa::sse41 || found == dnnl::cpu_isa::avx;
  return {.isa = wide     ? Isa::best
                 : narrow ? Isa::portable
                          : Isa::avx2,
          .bf16 = has(dnnl::cpu_isa::avx512_core_bf16),
          .amx = has(dnnl::cpu_isa::avx512_core_amx),
          .vnni = has(wide ? dnnl::cpu_isa::avx512_core_vnni : dnnl::cpu_isa::avx2_vnni)};
#elif defined(__aarch64__)
  return {.bf16 = (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0,
          .dotprod = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0,
          .i8mm = (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0};
#else
  return {};
#endif
}

struct OneDnn::State {
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  std::map<std::array<Index, 6>, std::optional<Compiled>> compiled;
  Arena arena;
  Scratch left{arena};
  Scratch sums{arena};

  bool run(const Matrix& a, Word* b, const Matrix& c) {
    const std::array<Index, 6> shape = {a.rows, a.cols, c.cols, a.stride, c.stride, a.element_bytes()};
    auto found = compiled.find(shape);
    if (found == compiled.end()) found = compiled.emplace(shape, compile(engine, a, c)).first;
    if (!found->second) return false;
    auto& [matmul, arguments] = *found->second;
    arguments[DNNL_ARG_SRC].set_data_handle(a.data);
    arguments[DNNL_ARG_WEIGHTS].set_data_handle(b);
    arguments[DNNL_ARG_DST].set_data_handle(c.data);
    matmul.execute(stream, arguments);
    stream.wait();
    return true;
  }
};

OneDnn::OneDnn() : state_(std::make_unique<State>()) {}
OneDnn::~OneDnn() = default;

Matrix OneDnn::multiply(const Matrix& a, const Panels& b) {
  // Each new shape costs a compilation, so rows are taken in a few fixed counts.
  constexpr Index kRowStep = 16;
  const OneThread alone;
  // Its kernels for blocked weights, AMX's among them, take no gaps between rows.
  const Matrix c =
      Matrix::over(state_->sums.words(a.rows * b.cols + kWidestVector), DType::f32, a.rows, b.cols);
  Matrix left = a;
  if (a.dtype == DType::bf16 && a.stride != a.cols) {
    left = Matrix::over(state_->left.words(a.size()), a.dtype, a.rows, a.cols);
    for (Index row = 0; row < a.rows; ++row) std::memcpy(left.at(row), a.at(row), left.stride_bytes());
  }
  // Only with AVX-512 does oneDNN read f32 in blocks, but one panel by itself is a plain matrix.
  const Index width = b.dtype == DType::bf16 ? b.cols : kPanelWidth;
  for (Index row = 0, rows = 0; row < a.rows; row += rows) {
    rows = a.rows - row < kRowStep ? a.rows - row : (a.rows - row) / kRowStep * kRowStep;
    for (Index col = 0; col < b.cols; col += width) {
      const Index cols = std::min(width, b.cols - col);
      if (!state_->run(left.row_range(row, rows), b.col_range(col, cols).data, c.block(row, rows, col, cols)))
        return {};
    }
  }
  return c;
}

}  // namespace tamis::cpu
