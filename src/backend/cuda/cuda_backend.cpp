// The back end's operations as launches, and the module's entry.
#include <cmath>
#include <numeric>
#include <string_view>
#include <utility>

#include "backend/cuda/launches.hpp"
#include "backend/cuda/module.hpp"
#include "base/joined.hpp"
#include "tamis/error.hpp"

namespace tamis::cuda {
namespace {

class CudaBackend final : public Backend {
 public:
  CudaBackend(const Options& options, std::string gpu)
      : options_(options), gpu_(std::move(gpu)), launcher_(options.graphs) {}

  std::string description() const override {
    const bool tensor_cores = options_.tensor_attention && options_.operand == DType::bf16;
    return joined(gpu_, ", ", tensor_cores ? "tensor-core" : "plain", " attention, products by cuBLASLt");
  }

  Traits traits() const override {
    return {.device = "cuda",
            .scoring_tokens = 16384 - 256,  // fills a GPU, and stays within a power of two when rounded out
            .training_tokens = 8192,        // about 2.5 GB with a base-size model in bf16
            .int8_fast_matmuls = false,
            .operand_copies = true,
            .repeats_work = true};
  }

  DType operand_type() const override { return options_.operand; }

  DeviceMemory* memory() override { return &launcher_.queue; }
  void upload(const void* source, const Matrix& target) override { launcher_.queue.upload(source, target); }
  void download(const Matrix& source, void* target) override { launcher_.queue.download(source, target); }
  void start_download(const Matrix& source) override { launcher_.queue.start_download(source); }
  std::byte* await_download() override { return launcher_.queue.await_download(); }
  void submit() override { launcher_.queue.submit(); }
  void finish() override { launcher_.queue.finish(); }

  Buffer prepare(const Matrix& weight, DType operand, Arena& arena) override {
    Buffer copy = arena.allocate(operand, weight.rows, weight.cols);
    elementwise({.input = weight, .output = copy});
    return copy;
  }

  // There are no fast_matmuls(): the tensor cores are fast in bf16.
  void linear(const op::Linear& a) override { start().linear(a); }
  void input_gradient(const op::InputGradient& a) override { start().input_gradient(a); }
  void weight_gradient(const op::WeightGradient& a) override { start().weight_gradient(a); }
  void int8_linear(const op::Int8Linear& a) override { start().int8_linear(a); }

  void quantize(const op::Quantize& a) override {
    const Int8Weight& target = a.target;
    start().queue.launch(warp_per_row(target.values.rows * Int8Weight::kPanelOutputs),
                         QuantizeWeight{{},
                                        view(a.weight),
                                        view(target.input_scale),
                                        view(target.values),
                                        view(target.scales),
                                        view(target.sums)});
  }

  void add_norm(const op::AddNorm& a) override {
    Launcher& next = start();
    next.queue.launch(warp_per_row(a.output.rows), AddNorm{{},
                                                           view(a.branch),
                                                           view(a.residual),
                                                           view(a.gain),
                                                           view(a.bias),
                                                           view(a.output),
                                                           view(a.operand),
                                                           view(a.normalized),
                                                           view(a.inverse_deviation),
                                                           next.mask(a.dropout),
                                                           a.epsilon});
  }

  void add_norm_backward(const op::AddNormBackward& a) override {
    Launcher& next = start();
    next.queue.launch(warp_per_row(a.output_gradient.rows), AddNormBackward{{},
                                                                            view(a.output_gradient),
                                                                            view(a.normalized),
                                                                            view(a.inverse_deviation),
                                                                            view(a.gain),
                                                                            view(a.branch_gradient),
                                                                            view(a.residual_gradient),
                                                                            next.mask(a.dropout)});
    if (a.gain_gradient)
      next.column_sums(a.output_gradient, a.bias_gradient, a.accumulate, a.normalized, a.gain_gradient);
  }

  void attention(const op::Attention& a) override {
    start().attention(a, nullptr, options_.tensor_attention);
  }
  void attention_backward(const op::Attention& a, const op::QueryKeyValue& gradients) override {
    start().attention(a, &gradients, options_.tensor_attention);
  }

  void gather(const op::Gather& a) override {
    Queue& queue = start().queue;
    queue.launch(thread_per_quad(a.output), Gather{{},
                                                   view(a.table),
                                                   view(a.output),
                                                   queue.stage(a.indices),
                                                   queue.stage<float>({&a.scale, 1}),
                                                   a.accumulate});
  }

  void scatter_add(const op::ScatterAdd& a) override {
    Queue& queue = start().queue;
    queue.launch(grid(a.rows.rows, column_blocks(a.rows.cols)),
                 ScatterAdd{view(a.rows), view(a.table),
                            queue.stage<Placement>(placements_of(a.indices, a.fixed_row))});
  }

  void pool(const op::Pool& a) override { pool_backward(a, {}); }
  void pool_backward(const op::Pool& a, const Matrix& input_gradient) override {
    Queue& queue = start().queue;
    queue.launch(grid(a.sequences.count(), ceil_div(a.input.cols, Pool::kThreads)),
                 Pool{view(a.input), view(a.output), view(input_gradient), queue.stage(a.sequences.offsets)});
  }

  void elementwise(const op::Elementwise& a) override { start().elementwise(a); }
  void activate(const op::Activate& a) override { start().activate(a); }
  void gated_activate(const op::GatedActivate& a) override { start().gated_activate(a, {}); }
  void gated_activate_backward(const op::GatedActivate& a, const Matrix& input_gradient) override {
    start().gated_activate(a, input_gradient);
  }
  void zero(const Matrix& matrix) override { elementwise({.output = matrix}); }

  double squared_norm(const Matrix& matrix) override { return total_squared_norm({&matrix, 1}); }
  double total_squared_norm(std::span<const Matrix> matrices) override {
    std::vector<Piece> pieces;
    for (const Matrix& matrix : matrices) pieces.push_back({.value = flat_view(matrix)});
    std::vector<float> sums(share_out(pieces));
    if (sums.empty()) return 0;
    Launcher& next = start();
    const Buffer on_gpu = next.scratch.allocate(DType::f32, 1, std::ssize(sums));
    next.queue.launch(grid(on_gpu.cols),
                      SquaredNorms{next.queue.stage<Piece>(pieces), std::ssize(pieces), on_gpu.floats()});
    download(on_gpu, sums.data());
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  void adamw(const op::AdamW& update) override { adamw_all({&update, 1}); }
  void adamw_all(std::span<const op::AdamW> updates) override {
    std::vector<Piece> pieces;
    for (const op::AdamW& update : updates) pieces.push_back(piece_of(update));
    const Grid blocks = grid(share_out(pieces));
    Queue& queue = start().queue;
    queue.launch(blocks, AdamW{queue.stage<Piece>(pieces), std::ssize(pieces)});
  }

 private:
  Launcher& start() {
    launcher_.queue.start_operation();
    return launcher_;
  }

  Options options_;
  std::string gpu_;
  Launcher launcher_;
};

}  // namespace
}  // namespace tamis::cuda

tamis::Backend* tamis_cuda_backend(const char* release, const tamis::cuda::Options& options) {
  if (std::string_view(release) != TAMIS_VERSION) {
    throw tamis::InputError(tamis::joined("the CUDA module is from Tamis ", TAMIS_VERSION, " and this is ",
                                          release, "; build them together"));
  }
  std::string gpu = tamis::cuda::open_gpu();
  const tamis::cuda::FirstGpu current;
  return new tamis::cuda::CudaBackend(options, std::move(gpu));
}
