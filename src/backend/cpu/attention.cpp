#include "backend/cpu/attention.hpp"

#include <algorithm>
#include <optional>

#include "backend/cpu/relative_scores.hpp"

namespace tamis::cpu {
namespace {

constexpr Index kQueryBlock = 8 * kStripRows;
// Going backward, five matrices of so many scores should stay in the second-level cache.
constexpr Index kTileScores = 48 * 1024;

// Some queries, and the keys that any of them attends to. Without a window, the whole sequence.
struct Band {
  Index first_query;
  Index end_query;
  Index first_key;
  Index keys;

  Matrix of(const Matrix& by_key) const { return by_key.row_range(first_key, keys); }
};

class HeadTask {
 public:
  HeadTask(const Workers& workers, Worker& worker, const op::Attention& args, const Matrix& turns,
           Index sequence, Index head)
      : math_(workers, worker, args.input.query.dtype),
        worker_(worker),
        args_(args),
        turns_(turns),
        sequence_(sequence),
        head_(head),
        size_(args.head_size()),
        query_(rotated(worker.rotated_queries, of_queries(args.input.query))),
        key_(rotated(worker.rotated_keys, of_keys(args.input.key))),
        value_(of_keys(args.input.value)),
        output_(of_queries(args.output)) {}

  // One of so many parts of the queries. They are whole blocks, so the bits do not depend on their number.
  void forward(Index part, Index parts) const {
    const Index share = round_up(ceil_div(query_.rows, parts), kQueryBlock);
    const Index end = std::min(query_.rows, (part + 1) * share);
    for (Band band = band_from(part * share, end); band.first_query < end;
         band = band_from(band.end_query, end)) {
      const Panels keys = math_.packed(worker_.panels, {band.of(key_), /*transposed=*/true});
      const Panels values = math_.packed(worker_.values, {band.of(value_)});
      const std::optional<RelativeScores> relative = relative_scores(keys, /*backward=*/false);
      for (Index row = band.first_query; row < band.end_query; row += kQueryBlock) {
        const Index rows = std::min(kQueryBlock, band.end_query - row);
        const Softmax softmax = softmax_of(band, row, rows, keys, relative);
        math_.kernels.softmax(softmax);
        multiply_into(output_.row_range(row, rows), softmax.weights, values);
      }
    }
  }

  // The keys' and values' gradients add up over the tiles of queries, in f32.
  void backward(const op::QueryKeyValue& gradients, const RelativeSums& relative_sums) const {
    const Matrix sums = worker_.key_sums.matrix(DType::f32, 2 * key_.rows, size_);
    const op::QueryKeyValue to{of_queries(gradients.query), sums.row_range(0, key_.rows),
                               sums.row_range(key_.rows, key_.rows)};
    if (is_banded()) zeroed(sums);
    const Index end = query_.rows;
    for (Band band = band_from(0, end); band.first_query < end; band = band_from(band.end_query, end))
      step_back(band, to, relative_sums);
    store_unrotated(to.key, of_keys(gradients.key), 0);
    math_.kernels.finish(to.value, {.output = of_keys(gradients.value)});
  }

 private:
  void step_back(const Band& band, const op::QueryKeyValue& to, const RelativeSums& relative_sums) const {
    const Panels turned_keys = math_.packed(worker_.panels, {band.of(key_), /*transposed=*/true});
    const Panels turned_values = math_.packed(worker_.values, {band.of(value_), /*transposed=*/true});
    const Panels keys = math_.packed(worker_.keys, {band.of(key_)});
    const std::optional<RelativeScores> relative = relative_scores(turned_keys, /*backward=*/true);
    const Index tile = std::max<Index>(1, kTileScores / band.keys / kQueryBlock) * kQueryBlock;
    for (Index row = band.first_query; row < band.end_query; row += tile) {
      const Index rows = std::min(tile, band.end_query - row);
      const Matrix queries = query_.row_range(row, rows);
      const Matrix outputs = output_.row_range(row, rows);
      Softmax softmax = softmax_of(band, row, rows, turned_keys, relative);
      softmax.weight_gradient = math_.matmul(worker_.weight_gradient, outputs, turned_values);
      softmax.score_gradient = worker_.score_gradient.matrix(math_.operand, rows, band.keys);
      math_.kernels.softmax(softmax);
      const Matrix to_queries = math_.matmul(worker_.sums, softmax.score_gradient, keys);
      if (relative) relative->step_back(softmax.score_gradient, queries, row, to_queries, relative_sums);
      store_unrotated(to_queries, to.query.row_range(row, rows), row);
      const bool started = row > 0 || is_banded();
      math_.multiply_transposed(softmax.score_gradient, queries, band.of(to.key), started);
      math_.multiply_transposed(softmax.weights, outputs, band.of(to.value), started);
    }
    if (relative) relative->finish(keys, to.key, relative_sums);
  }

  Matrix of_queries(const Matrix& all) const {
    return args_.queries.rows_of(all, sequence_).col_range(head_ * size_, size_);
  }
  Matrix of_keys(const Matrix& all) const {
    return args_.keys.rows_of(all, sequence_).col_range(head_ * size_, size_);
  }

  bool is_banded() const { return key_.rows > 2 * args_.window + kQueryBlock; }
  Band band_from(Index query, Index end_query) const {
    if (!is_banded()) return {query, end_query, 0, key_.rows};
    const Index end = std::min(query + kQueryBlock, end_query);
    const Index first_key = std::max<Index>(0, query - args_.window);
    return {query, end, first_key, std::min(end + args_.window, key_.rows) - first_key};
  }

  Matrix rotated(Scratch& scratch, const Matrix& rows) const {
    if (!turns_) return rows;
    const Matrix copy = scratch.matrix(math_.operand, rows.rows, rows.cols);
    math_.kernels.rotate(rows, turns_, /*backward=*/false, copy);
    return copy;
  }

  void store_unrotated(const Matrix& sums, const Matrix& target, Index first_position) const {
    if (!turns_) return math_.kernels.finish(sums, {.output = target});
    math_.kernels.rotate(sums, turns_.row_range(first_position, sums.rows), /*backward=*/true, target);
  }

  std::optional<RelativeScores> relative_scores(const Panels& turned_keys, bool backward) const {
    if (!args_.buckets) return std::nullopt;
    return RelativeScores(math_, args_, head_, query_.rows, turned_keys, backward);
  }

  void multiply_into(const Matrix& output, const Matrix& left, const Panels& right) const {
    const Epilogue epilogue{.output = output};
    multiply_panels(math_.kernels, math_.kernel, left, right,
                    worker_.sums.matrix(DType::f32, left.rows, right.cols), /*accumulate=*/false, &epilogue);
  }

  Softmax softmax_of(const Band& band, Index first_query, Index rows, const Panels& turned_keys,
                     const std::optional<RelativeScores>& relative) const {
    const Matrix queries = query_.row_range(first_query, rows);
    const Matrix scores = math_.matmul(worker_.scores, queries, turned_keys);
    if (relative) relative->add_to(scores, queries, first_query);
    if (args_.window < key_.rows) hide_far_keys(scores, first_query - band.first_key);
    Dropout dropout = args_.dropout;
    if (dropout.active()) dropout.keys = dropout.keys.subspan(args_.queries.offsets[sequence_] + first_query);
    return {.scores = scores,
            .scale = args_.scale(),
            .dropout = dropout,
            .first_column = head_ * Dropout::kColumnsPerHead + band.first_key,
            .weights = worker_.weights.matrix(math_.operand, scores.rows, scores.cols)};
  }

  // The first row's query lies at the column `own`.
  void hide_far_keys(const Matrix& scores, Index own) const {
    constexpr float kHidden = -1e30F;
    for (Index row = 0; row < scores.rows; ++row, ++own) {
      float* score = scores.floats(row);
      std::fill(score, score + std::max<Index>(0, own - args_.window), kHidden);
      std::fill(score + std::min(own + args_.window + 1, scores.cols), score + scores.cols, kHidden);
    }
  }

  HeadMatmuls math_;
  Worker& worker_;
  const op::Attention& args_;
  Matrix turns_;
  Index sequence_;
  Index head_;
  Index size_;
  Matrix query_;
  Matrix key_;
  Matrix value_;
  Matrix output_;
};

// With enough sequences a thread takes all the heads of one, whose rows it then has in its cache.
template <class Body>
void for_each_head(Workers& workers, const op::Attention& args, Index parts, const Body& body) {
  const Matrix turns = workers.rotations.turns(args.frequencies, args.keys.longest());
  const Index sequences = args.queries.count();
  const Index grain = sequences >= 8 * workers.pool.size() ? args.heads : 1;
  workers.pool.run_ranges(sequences * args.heads * parts, grain, [&](Index begin, Index end, int thread) {
    for (Index task = begin; task < end; ++task) {
      const Index head = task / parts;
      body(HeadTask(workers, workers.each[thread], args, turns, head / args.heads, head % args.heads),
           task % parts);
    }
  });
}

// The gradients of the relative terms add up over the sequences. A task sums one head's over a fixed share of
// them, so that the order does not depend on the threads.
void backward_with_relative_sums(Workers& workers, const op::Attention& args,
                                 const op::QueryKeyValue& gradients) {
  constexpr Index kMostShares = 8;
  const op::RelativeTerms& to = args.relative_gradients;
  const Index shares = std::min(kMostShares, args.queries.count());
  const Index tasks = shares * args.heads;
  const Index size = args.head_size();
  const Index buckets = to.buckets();
  const Matrix biases = to.bias ? workers.bias_sums.matrix(DType::f32, tasks, buckets) : Matrix();
  const Matrix terms = to.key ? workers.shared.matrix(DType::f32, tasks * 2 * buckets, size) : Matrix();
  const auto terms_of = [&](Index task) { return terms.row_range(task * 2 * buckets, 2 * buckets); };
  workers.pool.run(tasks, [&](Index task, int thread) {
    const Matrix own = zeroed(terms_of(task));
    const RelativeSums sums{zeroed(biases.row_range(task, 1)), own.row_range(0, buckets),
                            own.row_range(buckets, buckets)};
    for (Index sequence = task / args.heads; sequence < args.queries.count(); sequence += shares)
      HeadTask(workers, workers.each[thread], args, {}, sequence, task % args.heads)
          .backward(gradients, sums);
  });
  workers.pool.run(args.heads, [&](Index head, int) {
    const auto add = [&](const Matrix& part, const Matrix& total) {
      workers.kernels.elementwise({.input = part, .output = total, .accumulate = true}, 0, total.rows);
    };
    const Matrix total = terms_of(head);
    for (Index task = head + args.heads; task < tasks; task += args.heads) {
      add(biases.row_range(task, 1), biases.row_range(head, 1));
      add(terms_of(task), total);
    }
    for (Index row = 0; row < to.bias.rows; ++row) to.bias.floats(row)[head] = biases.floats(head)[row];
    if (!to.key) return;
    workers.kernels.finish(total.row_range(0, buckets), {.output = to.query.col_range(head * size, size)});
    workers.kernels.finish(total.row_range(buckets, buckets),
                           {.output = to.key.col_range(head * size, size)});
  });
}

}  // namespace

void run_attention(Workers& workers, const op::Attention& args) {
  // One long text has too few heads for many threads. Each part packs the keys anew, so it must not be small.
  constexpr Index kFewestQueries = 256;
  const Index wanted =
      ceil_div(4 * Index{workers.pool.size()}, std::max<Index>(1, args.queries.count() * args.heads));
  const Index parts = std::clamp<Index>(args.queries.longest() / kFewestQueries, 1, wanted);
  for_each_head(workers, args, parts, [&](const HeadTask& task, Index part) { task.forward(part, parts); });
}

void run_attention_backward(Workers& workers, const op::Attention& args, const op::QueryKeyValue& gradients) {
  if (args.relative_gradients.buckets() > 0) return backward_with_relative_sums(workers, args, gradients);
  for_each_head(workers, args, 1, [&](const HeadTask& task, Index) { task.backward(gradients, {}); });
}

}  // namespace tamis::cpu
