// Attention's launches: its passes, and around them the rotations and the relative terms' matmuls.
#include <array>
#include <bit>

#include "backend/cuda/launches.hpp"

namespace tamis::cuda {
namespace {

class AttentionLaunches {
 public:
  AttentionLaunches(Launcher& launcher, const op::Attention& args, bool tensor_cores)
      : launcher_(launcher),
        queue_(launcher.queue),
        a_(args),
        tensor_cores_(tensor_cores),
        query_(rotated(args.input.query, args.queries)),
        key_(rotated(args.input.key, args.keys)),
        relative_{.bias = view(args.relative.bias),
                  .query_terms = view(terms(query_, args.relative.key)),
                  .key_terms = view(terms(key_, args.relative.query)),
                  .buckets = args.buckets ? queue_.stage(args.buckets.by_distance) : nullptr,
                  .reach = static_cast<int>(args.buckets.reach()),
                  .first = static_cast<int>(args.buckets.first),
                  .count = static_cast<int>(args.relative.buckets())} {}

  void forward() { pass<AttentionPass::forward>(arguments({}), a_.queries, a_.keys); }

  void backward(const op::QueryKeyValue& gradients) {
    const bool turned = !a_.frequencies.empty();
    const op::QueryKeyValue to{turned ? like(query_) : gradients.query, turned ? like(key_) : gradients.key,
                               gradients.value};
    if (a_.relative.key || a_.relative_gradients.bias) {
      // A power of two, so that batches have few shapes.
      relative_.longest = static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(a_.keys.longest())));
      relative_.score_gradients = view(allocate(DType::f32, query_.rows, a_.heads * relative_.longest));
    }
    const AttentionArguments args = arguments(to);
    pass<AttentionPass::queries>(args, a_.queries, a_.keys);
    pass<AttentionPass::keys>(args, a_.keys, a_.queries);
    if (turned) {
      rotate(to.query, a_.queries, -1, gradients.query);
      rotate(to.key, a_.keys, -1, gradients.key);
    }
    if (a_.relative_gradients.bias) back_to_bias();
    if (a_.relative.key) {
      back_through_terms(/*by_key=*/false, to.query);
      back_through_terms(/*by_key=*/true, to.key);
    }
  }

 private:
  Matrix allocate(DType dtype, Index rows, Index cols) {
    return held_.emplace_back(launcher_.scratch.allocate(dtype, rows, cols));
  }
  Matrix like(const Matrix& shape) { return allocate(shape.dtype, shape.rows, shape.cols); }
  Matrix of_head(const Matrix& all, Index head) const {
    return all.col_range(head * (all.cols / a_.heads), all.cols / a_.heads);
  }

  void rotate(const Matrix& input, const Sequences& rows, float direction, const Matrix& output) {
    queue_.launch(thread_per_quad(output), Rotate{{},
                                                  view(input),
                                                  view(output),
                                                  queue_.stage<std::int32_t>(positions_of(rows)),
                                                  queue_.stage(a_.frequencies),
                                                  static_cast<int>(a_.frequencies.size()),
                                                  direction});
  }

  Matrix rotated(const Matrix& input, const Sequences& rows) {
    if (a_.frequencies.empty()) return input;
    const Matrix output = like(input);
    rotate(input, rows, 1, output);
    return output;
  }

  Matrix terms(const Matrix& tokens, const Matrix& buckets) {
    if (!buckets) return {};
    const Matrix all = allocate(DType::f32, tokens.rows, a_.heads * buckets.rows);
    for (Index head = 0; head < a_.heads; ++head)
      queue_.multiply(
          matmul_of({of_head(tokens, head)}, {of_head(buckets, head), true}, of_head(all, head), {}, false));
    return all;
  }

  AttentionArguments arguments(const op::QueryKeyValue& to) {
    const std::array operands = {query_, key_, a_.input.value, a_.output, to.query, to.key, to.value};
    tensor_cores_ = tensor_cores_ && suits_tensor_cores(operands, a_.head_size());
    return {.query = view(query_),
            .key = view(key_),
            .value = view(a_.input.value),
            .output = view(a_.output),
            .query_gradient = view(to.query),
            .key_gradient = view(to.key),
            .value_gradient = view(to.value),
            .statistics = view(to.query ? allocate(DType::f32, query_.rows, 2 * a_.heads) : Matrix()),
            .mask = launcher_.mask(a_.dropout),
            .heads = static_cast<int>(a_.heads),
            .head_size = static_cast<int>(a_.head_size()),
            .scale = a_.scale(),
            .window = static_cast<int>(a_.window),
            .relative = relative_};
  }

  template <AttentionPass kPass, int kHeadSize>
  void on_tensor_cores(const AttentionArguments& args) {
    const Grid blocks = tensor_attention_grid(args);
    if (a_.buckets || a_.window != op::Attention::kNoWindow)
      return queue_.launch(blocks, TensorAttention<kPass, kHeadSize, true>{args});
    queue_.launch(blocks, TensorAttention<kPass, kHeadSize, false>{args});
  }

  template <AttentionPass kPass>
  void pass(AttentionArguments args, const Sequences& own, const Sequences& other) {
    const std::vector<Tile> tiles = tiles_of(own, other);
    args.tiles = queue_.stage<Tile>(tiles);
    args.tile_count = static_cast<int>(tiles.size());
    if (!tensor_cores_) return queue_.launch(plain_attention_grid(args), PlainAttention<kPass>{args});
    args.head_size == 32 ? on_tensor_cores<kPass, 32>(args) : on_tensor_cores<kPass, 64>(args);
  }

  void sum_by_bucket(bool by_key, const Matrix& sums, int head_step, int bucket_step, float factor) {
    const std::vector<Tile> tiles = by_key ? tiles_of(a_.keys, a_.queries) : tiles_of(a_.queries, a_.keys);
    queue_.launch(grid(std::ssize(tiles), a_.heads),
                  SumByBucket{relative_, view(sums), queue_.stage<Tile>(tiles),
                              queue_.stage<Distances>(distances_of(a_.buckets, relative_.count)), head_step,
                              bucket_step, by_key, factor});
  }

  void back_to_bias() {
    const Matrix& target = a_.relative_gradients.bias;
    const Matrix by_query = allocate(DType::f32, query_.rows, target.size());
    const Matrix total = allocate(DType::f32, 1, target.size());
    sum_by_bucket(/*by_key=*/false, by_query, 1, static_cast<int>(a_.heads), 1);
    launcher_.column_sums(by_query, total, /*accumulate=*/false);
    launcher_.elementwise(
        {.input = Matrix::over(total.data, DType::f32, target.rows, target.cols), .output = target});
  }

  // The tokens' queries have met the buckets' keys, and their keys the buckets' queries.
  void back_through_terms(bool by_key, const Matrix& to_tokens) {
    const Matrix& tokens = by_key ? key_ : query_;
    const Matrix& buckets = by_key ? a_.relative.query : a_.relative.key;
    const Matrix& to_buckets = by_key ? a_.relative_gradients.query : a_.relative_gradients.key;
    const Matrix sums = allocate(tokens.dtype, tokens.rows, a_.heads * buckets.rows);
    sum_by_bucket(by_key, sums, relative_.count, 1, a_.scale());
    for (Index head = 0; head < a_.heads; ++head) {
      const Matrix own = of_head(sums, head);
      queue_.multiply(matmul_of({own}, {of_head(buckets, head)}, of_head(to_tokens, head), {}, true));
      if (to_buckets)
        queue_.multiply(
            matmul_of({own, true}, {of_head(tokens, head)}, of_head(to_buckets, head), {}, false));
    }
  }

  Launcher& launcher_;
  Queue& queue_;
  const op::Attention& a_;
  bool tensor_cores_;
  std::vector<Buffer> held_;
  Matrix query_;
  Matrix key_;
  RelativeArguments relative_;
};

}  // namespace

void Launcher::attention(const op::Attention& args, const op::QueryKeyValue* gradients, bool tensor_cores) {
  AttentionLaunches launches(*this, args, tensor_cores);
  gradients == nullptr ? launches.forward() : launches.backward(*gradients);
}

}  // namespace tamis::cuda
