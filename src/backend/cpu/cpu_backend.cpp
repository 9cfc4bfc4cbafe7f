#include "backend/cpu/cpu_backend.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "backend/cpu/attention.hpp"
#include "backend/cpu/matmul.hpp"
#include "backend/cpu/path_matmuls.hpp"
#include "base/errors.hpp"

namespace tamis {
namespace {

// Tasks have fixed sizes, so that sums are taken in one order whatever the number of threads.
constexpr Index kRowsPerTask = 16;
constexpr Index kRowsPerPartialSum = 32;
constexpr Index kElementsPerTask = Index{1} << 16U;

#ifdef __aarch64__
constexpr const char* kWhatBf16Needs = "ARM's BF16 extension, and this one lacks it";
#else
constexpr const char* kWhatBf16Needs = "AVX-512 BF16 or AMX, and this one has neither";
#endif

// Without VNNI, AVX-512 multiplies as many floats as int16 levels in a cycle. So do NEON, and the AVX2 cores
// that have two multipliers for floats but one for integers.
bool int16_outruns_f32(const cpu::Processor& processor) {
#ifdef __x86_64__
  const bool one_multiplier = __builtin_cpu_is("haswell") || __builtin_cpu_is("broadwell") ||
                              __builtin_cpu_is("amdfam15h") || __builtin_cpu_is("amdfam17h");
  return processor.vnni || (processor.isa == cpu::Isa::avx2 && !one_multiplier);
#else
  return processor.vnni;
#endif
}

class CpuBackend final : public Backend {
 public:
  CpuBackend(ThreadPool& threads, const cpu::Processor& processor, DType precision, bool by_onednn)
      : workers_(threads, processor, by_onednn),
        kernels_(workers_.kernels),
        pool_(threads),
        precision_(precision),
        processor_(processor) {}

  // A saved state holds these words, and other words would count as other rounding.
  std::string description() const override {
    const char* int8 = workers_.int8.kernel.name;
    return fmt::format("{} kernels, products by {}{}", kernels_.name,
                       workers_.f32.by_onednn ? "oneDNN" : "Tamis",
                       int8 != nullptr ? fmt::format(", int8 by {}", int8) : "");
  }

  Traits traits() const override { return {.int8_fast_matmuls = int8_gains()}; }
  DType operand_type() const override { return precision_ == DType::i16 ? DType::f32 : precision_; }
  DType precision() const override { return precision_; }

  Buffer prepare(const Matrix& weight, DType operand, Arena& arena) override {
    return cpu::prepare_weight(workers_, {weight, /*transposed=*/true}, operand, arena);
  }
  Buffer prepare_back(const Matrix& weight, DType operand, Arena& arena) override {
    return cpu::prepare_weight(workers_, {weight}, operand, arena);
  }

  void linear(const op::Linear& args) override { exact_.linear(args); }
  void input_gradient(const op::InputGradient& args) override { exact_.input_gradient(args); }
  void weight_gradient(const op::WeightGradient& args) override { exact_.weight_gradient(args); }

  Matmuls& encoder_matmuls() override { return encoder_; }
  Matmuls& fast_matmuls() override { return int8_gains() ? int8_ : encoder_; }
  Matmuls& path_matmuls(Index points) override {
    // Not int8: its error in the gradients would pass for a gap, which no number of steps closes.
    if (points < cpu::PathMatmuls::kFewestPoints || operand_type() != DType::f32 || workers_.f32.by_onednn)
      return encoder_;
    along_path_.points = points;
    return along_path_;
  }

  void quantize(const op::Quantize& args) override { cpu::run_quantize(workers_, args); }
  void int8_linear(const op::Int8Linear& args) override { cpu::run_int8_linear(workers_, args); }

  void add_norm(const op::AddNorm& args) override {
    pool_.run_ranges(args.output.rows, kRowsPerTask,
                     [&](Index begin, Index end, int) { kernels_.add_norm(args, begin, end); });
  }

  void add_norm_backward(const op::AddNormBackward& args) override {
    const Index rows = args.output_gradient.rows;
    const Index width = args.gain.cols;
    const Matrix partials = workers_.shared.matrix(DType::f32, ceil_div(rows, kRowsPerPartialSum), 2 * width);
    pool_.run_ranges(rows, kRowsPerPartialSum, [&](Index begin, Index end, int) {
      kernels_.add_norm_backward(args, begin, end, partials.row_range(begin / kRowsPerPartialSum, 1));
    });
    if (!args.gain_gradient) return;
    kernels_.column_sums(partials.col_range(0, width), args.gain_gradient, args.accumulate);
    if (args.bias_gradient)
      kernels_.column_sums(partials.col_range(width, width), args.bias_gradient, args.accumulate);
  }

  void attention(const op::Attention& args) override { cpu::run_attention(workers_, args); }

  void attention_backward(const op::Attention& args, const op::QueryKeyValue& gradients) override {
    cpu::run_attention_backward(workers_, args, gradients);
  }

  void gather(const op::Gather& args) override {
    const Index width = args.output.cols;
    pool_.run_ranges(args.output.rows, kRowsPerTask, [&](Index begin, Index end, int thread) {
      const Matrix found = workers_.each[thread].sums.matrix(DType::f32, 1, width);
      for (Index row = begin; row < end; ++row) {
        const Matrix target = args.output.row_range(row, 1);
        if (args.indices[row] < 0) {
          if (!args.accumulate) std::fill_n(target.floats(), width, 0.F);
          continue;
        }
        to_floats(args.table.at(args.indices[row]), args.table.dtype, width, found.floats());
        if (args.scale != 1) scale_row(found, args.scale);
        kernels_.elementwise({.input = found, .output = target, .accumulate = args.accumulate}, 0, 1);
      }
    });
  }

  // Threads share out the columns, since indices repeat.
  void scatter_add(const op::ScatterAdd& args) override {
    pool_.run_ranges(args.rows.cols, 128, [&](Index begin, Index end, int) {
      for (Index row = 0; row < args.rows.rows; ++row) {
        const Index index = args.indices[row];
        if (index < 0 || index == args.fixed_row) continue;
        kernels_.elementwise({.input = args.rows.block(row, 1, begin, end - begin),
                              .output = args.table.block(index, 1, begin, end - begin),
                              .accumulate = true},
                             0, 1);
      }
    });
  }

  void pool(const op::Pool& args) override {
    const Index width = args.input.cols;
    pool_.run(args.sequences.count(), [&](Index sequence, int) {
      const Matrix rows = args.sequences.rows_of(args.input, sequence);
      const Matrix mean = args.output.block(sequence, 1, 0, width);
      kernels_.column_sums(rows, mean, /*accumulate=*/false);
      scale_row(mean, 1 / static_cast<float>(rows.rows));
      for (Index col = 0; col < args.output.cols - width; ++col) {
        mean.floats()[width + col] = rows.floats(highest_row(rows, col))[col];
      }
    });
  }

  void pool_backward(const op::Pool& args, const Matrix& input_gradient) override {
    const Index width = args.input.cols;
    pool_.run(args.sequences.count(), [&](Index sequence, int) {
      const Matrix rows = args.sequences.rows_of(args.input, sequence);
      const Matrix target = args.sequences.rows_of(input_gradient, sequence);
      const float* gradient = args.output.floats(sequence);
      std::copy_n(gradient, width, target.floats());
      scale_row(target, 1 / static_cast<float>(rows.rows));
      for (Index row = 1; row < rows.rows; ++row) std::copy_n(target.floats(), width, target.floats(row));
      for (Index col = 0; col < args.output.cols - width; ++col) {
        target.floats(highest_row(rows, col))[col] += gradient[width + col];
      }
    });
  }

  void elementwise(const op::Elementwise& args) override {
    pool_.run_ranges(args.output.rows, kRowsPerTask,
                     [&](Index begin, Index end, int) { kernels_.elementwise(args, begin, end); });
  }

  void activate(const op::Activate& args) override {
    const cpu::Epilogue epilogue{.activation = args.activation, .output = args.output, .slope = args.slope};
    pool_.run_ranges(args.output.rows, kRowsPerTask, [&](Index begin, Index end, int thread) {
      // An epilogue reads whole vectors, which only scratch has room for.
      const Matrix sums = workers_.each[thread].sums.matrix(DType::f32, end - begin, args.output.cols);
      kernels_.elementwise({.input = args.input.row_range(begin, sums.rows), .output = sums}, 0, sums.rows);
      kernels_.finish(sums, epilogue.block(begin, sums.rows, 0, sums.cols));
    });
  }

  void gated_activate(const op::GatedActivate& args) override { gated_activate_backward(args, {}); }
  void gated_activate_backward(const op::GatedActivate& args, const Matrix& input_gradient) override {
    pool_.run_ranges(args.output.rows, kRowsPerTask, [&](Index begin, Index end, int) {
      kernels_.gated_activate(args, input_gradient, begin, end);
    });
  }

  void zero(const Matrix& matrix) override {
    pool_.run_ranges(matrix.size(), kElementsPerTask, [&](Index begin, Index end, int) {
      std::memset(matrix.floats() + begin, 0, (end - begin) * sizeof(float));
    });
  }

  double squared_norm(const Matrix& matrix) override {
    const Index tasks = ceil_div(matrix.size(), kElementsPerTask);
    partial_norms_.resize(tasks);
    pool_.run_ranges(matrix.size(), kElementsPerTask, [&](Index begin, Index end, int) {
      partial_norms_[begin / kElementsPerTask] = kernels_.squared_norm(matrix.floats() + begin, end - begin);
    });
    return std::accumulate(partial_norms_.begin(), partial_norms_.end(), 0.0);
  }

  void adamw(const op::AdamW& args) override {
    pool_.run_ranges(args.value.size(), kElementsPerTask,
                     [&](Index begin, Index end, int) { kernels_.adamw(args, begin, end); });
  }

 private:
  bool int8_gains() const {
    // AVX2 multiplies int16 levels nearly as fast as bytes, and they are far more exact.
    if (precision_ == DType::i16 && int16_outruns_f32(processor_) && !processor_.vnni) return false;
    // oneDNN is used with AMX, and where the int8 kernel is a plain loop. Only tiles make int8 gain there.
    return !workers_.f32.by_onednn || workers_.int8.kernel.tiles != nullptr;
  }

  static void scale_row(const Matrix& row, float factor) {
    for (float& value : std::span(row.floats(), row.cols)) value *= factor;
  }

  static Index highest_row(const Matrix& rows, Index col) {
    const float* column = rows.floats() + col;
    Index best = 0;
    float top = column[0];
    for (Index row = 1; row < rows.rows; ++row) {
      best = column[row * rows.stride] > top ? row : best;
      top = std::max(top, column[row * rows.stride]);
    }
    return best;
  }

  cpu::Workers workers_;
  const cpu::Kernels& kernels_;
  ThreadPool& pool_;
  DType precision_;
  cpu::Processor processor_;
  cpu::TiledMatmuls exact_{workers_, nullptr};
  cpu::TiledMatmuls encoder_{workers_, precision_ == DType::i16 ? &workers_.int16 : nullptr};
  cpu::TiledMatmuls int8_{workers_, &workers_.int8};
  cpu::PathMatmuls along_path_{workers_, encoder_};
  std::vector<double> partial_norms_;
};

}  // namespace

bool cpu_has_bf16() { return cpu::bf16_micro_kernel(cpu::detect_processor()).multiply != nullptr; }

std::unique_ptr<Backend> make_cpu_backend(ThreadPool& pool, const CpuOptions& options) {
  cpu::Processor processor = cpu::detect_processor();
  if (options.limit != cpu::Isa::best) processor = {.isa = std::min(options.limit, processor.isa)};
  const bool has_bf16 = options.limit == cpu::Isa::best && cpu_has_bf16();
  if (options.precision == Precision::bf16 && !has_bf16) {
    refuse("@precision bf16 needs a processor with {}; use f32 or auto", kWhatBf16Needs);
  }
  // oneDNN multiplies only floats, so asking for it asks for those.
  const bool open = options.precision == Precision::automatic || options.precision == Precision::int8;
  if (options.precision == Precision::int16 ||
      (open && !has_bf16 && int16_outruns_f32(processor) && options.matmuls != MatmulSource::onednn))
    return std::make_unique<CpuBackend>(pool, processor, DType::i16, /*by_onednn=*/false);
  const bool bf16 = has_bf16 && options.precision != Precision::f32;
  const bool onednn_is_better = (bf16 && processor.amx) || processor.isa == cpu::Isa::portable;
  const bool use_onednn =
      options.matmuls == MatmulSource::automatic ? onednn_is_better : options.matmuls == MatmulSource::onednn;
  return std::make_unique<CpuBackend>(pool, processor, bf16 ? DType::bf16 : DType::f32, use_onednn);
}

}  // namespace tamis
