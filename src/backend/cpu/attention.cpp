#include "backend/cpu/attention.hpp"

#include <algorithm>
#include <cmath>

namespace tamis::cpu {
namespace {

constexpr Index kQueryBlock = 8 * kStripRows;
// Going backward, five matrices of so many scores should stay in the second-level cache.
constexpr Index kTileScores = 48 * 1024;

class HeadTask {
 public:
  HeadTask(const Workers& workers, Worker& worker, const op::Attention& args, Index sequence, Index head)
      : kernels_(workers.kernels),
        kernel_(workers.arithmetic_of(args.input.query.dtype).kernel),
        worker_(worker),
        args_(args),
        sequence_(sequence),
        head_(head),
        size_(args.output.cols / args.heads),
        operand_(args.input.query.dtype),
        query_(of_queries(args.input.query)),
        key_(of_keys(args.input.key)),
        value_(of_keys(args.input.value)),
        output_(of_queries(args.output)) {}

  void forward() const {
    const Panels keys = packed(worker_.panels, {key_, /*transposed=*/true});
    const Panels values = packed(worker_.values, {value_});
    for (Index row = 0; row < query_.rows; row += kQueryBlock) {
      const Index rows = std::min(kQueryBlock, query_.rows - row);
      const Softmax softmax = softmax_of(row, matmul(worker_.scores, query_.row_range(row, rows), keys));
      kernels_.softmax(softmax);
      multiply_into(output_.row_range(row, rows), softmax.weights, values);
    }
  }

  // A tile is some queries and all keys. The keys' and values' gradients add up over the tiles, in f32.
  void backward(const op::QueryKeyValue& gradients) const {
    const Panels turned_keys = packed(worker_.panels, {key_, /*transposed=*/true});
    const Panels turned_values = packed(worker_.values, {value_, /*transposed=*/true});
    const Panels keys = packed(worker_.keys, {key_});
    const Matrix sums = worker_.key_sums.matrix(DType::f32, 2 * key_.rows, size_);
    const Index tile = std::max<Index>(1, kTileScores / key_.rows / kQueryBlock) * kQueryBlock;
    for (Index row = 0; row < query_.rows; row += tile) {
      const Index rows = std::min(tile, query_.rows - row);
      const Matrix queries = query_.row_range(row, rows);
      const Matrix outputs = output_.row_range(row, rows);
      Softmax softmax = softmax_of(row, matmul(worker_.scores, queries, turned_keys));
      softmax.weight_gradient = matmul(worker_.weight_gradient, outputs, turned_values);
      softmax.score_gradient = worker_.score_gradient.matrix(operand_, rows, key_.rows);
      kernels_.softmax(softmax);
      multiply_into(of_queries(gradients.query).row_range(row, rows), softmax.score_gradient, keys);
      const auto add_up = [&](const Matrix& gradient, Index first, const Matrix& left, const Matrix& right) {
        const Epilogue store{.output = of_keys(gradient)};
        multiply_panels(kernels_, kernel_, transposed(left), packed(worker_.block, {right}),
                        sums.row_range(first, key_.rows), /*accumulate=*/row > 0,
                        row + rows == query_.rows ? &store : nullptr);
      };
      add_up(gradients.key, 0, softmax.score_gradient, queries);
      add_up(gradients.value, key_.rows, softmax.weights, outputs);
    }
  }

 private:
  Matrix of_queries(const Matrix& all) const {
    return args_.queries.rows_of(all, sequence_).col_range(head_ * size_, size_);
  }
  Matrix of_keys(const Matrix& all) const {
    return args_.keys.rows_of(all, sequence_).col_range(head_ * size_, size_);
  }

  Panels packed(Scratch& scratch, const Unpacked& source) const {
    Panels panels{nullptr, operand_, source.depth(), source.cols()};
    panels.data = scratch.words(panels.words());
    pack_panels(kernels_, source, panels);
    return panels;
  }

  Matrix matmul(Scratch& scratch, const Matrix& left, const Panels& right) const {
    const Matrix sums = scratch.matrix(DType::f32, left.rows, right.cols);
    multiply_panels(kernels_, kernel_, left, right, sums, /*accumulate=*/false);
    return sums;
  }

  void multiply_into(const Matrix& output, const Matrix& left, const Panels& right) const {
    const Epilogue epilogue{.output = output};
    multiply_panels(kernels_, kernel_, left, right, worker_.sums.matrix(DType::f32, left.rows, right.cols),
                    /*accumulate=*/false, &epilogue);
  }

  // `source` is scratch, so its rows can be read in whole vectors.
  Matrix transposed(const Matrix& source) const {
    const Matrix whole = source.col_range(0, round_up(source.cols, kWidestVector));
    const Matrix target = worker_.transposed.matrix(operand_, whole.cols, whole.rows);
    transpose_matrix(kernels_, whole, target);
    return target.row_range(0, source.cols);
  }

  Softmax softmax_of(Index first_query, const Matrix& scores) const {
    Dropout dropout = args_.dropout;
    if (dropout.active()) dropout.keys = dropout.keys.subspan(args_.queries.offsets[sequence_] + first_query);
    return {.scores = scores,
            .scale = 1 / std::sqrt(static_cast<float>(size_)),
            .dropout = dropout,
            .first_column = head_ * Dropout::kColumnsPerHead,
            .weights = worker_.weights.matrix(operand_, scores.rows, scores.cols)};
  }

  const Kernels& kernels_;
  const MicroKernel& kernel_;
  Worker& worker_;
  const op::Attention& args_;
  Index sequence_;
  Index head_;
  Index size_;
  DType operand_;
  Matrix query_;
  Matrix key_;
  Matrix value_;
  Matrix output_;
};

// With enough sequences a thread takes all the heads of one, whose rows it then has in its cache.
template <class Body>
void for_each_head(Workers& workers, const op::Attention& args, const Body& body) {
  const Index sequences = args.queries.count();
  const Index grain = sequences >= 8 * workers.pool.size() ? args.heads : 1;
  workers.pool.run_ranges(sequences * args.heads, grain, [&](Index begin, Index end, int thread) {
    for (Index task = begin; task < end; ++task) {
      body(HeadTask(workers, workers.each[thread], args, task / args.heads, task % args.heads));
    }
  });
}

}  // namespace

void run_attention(Workers& workers, const op::Attention& args) {
  for_each_head(workers, args, [](const HeadTask& task) { task.forward(); });
}

void run_attention_backward(Workers& workers, const op::Attention& args, const op::QueryKeyValue& gradients) {
  for_each_head(workers, args, [&](const HeadTask& task) { task.backward(gradients); });
}

}  // namespace tamis::cpu
