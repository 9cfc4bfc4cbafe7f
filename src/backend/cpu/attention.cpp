#include "backend/cpu/attention.hpp"

#include <algorithm>
#include <cmath>

namespace tamis::cpu {
namespace {

constexpr Index kQueryBlock = 8 * kStripRows;

class HeadTask {
 public:
  HeadTask(const Kernels& kernels, Worker& worker, const op::Attention& args, Index sequence, Index head)
      : kernels_(kernels),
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

  void backward(const op::QueryKeyValue& gradients) const {
    const auto panels = [&](const Unpacked& source) { return packed(worker_.panels, source); };
    Softmax softmax = softmax_of(0, matmul(worker_.scores, query_, panels({key_, /*transposed=*/true})));
    softmax.weight_gradient = matmul(worker_.weight_gradient, output_, panels({value_, /*transposed=*/true}));
    softmax.score_gradient = worker_.score_gradient.matrix(operand_, query_.rows, key_.rows);
    kernels_.softmax(softmax);
    multiply_into(of_queries(gradients.query), softmax.score_gradient, panels({key_}));
    multiply_into(of_keys(gradients.key), transposed(softmax.score_gradient), panels({query_}));
    multiply_into(of_keys(gradients.value), transposed(softmax.weights), panels({output_}));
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
    multiply_panels(kernels_, left, right, sums, /*accumulate=*/false);
    return sums;
  }

  void multiply_into(const Matrix& output, const Matrix& left, const Panels& right) const {
    const Epilogue epilogue{.output = output};
    multiply_panels(kernels_, left, right, worker_.sums.matrix(DType::f32, left.rows, right.cols),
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
      body(HeadTask(workers.kernels, workers.each[thread], args, task / args.heads, task % args.heads));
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
