#include "backend/cpu/relative_scores.hpp"

#include <algorithm>

namespace tamis::cpu {

RelativeScores::RelativeScores(const HeadMatmuls& math, const op::Attention& args, Index head, Index queries,
                               const Panels& turned_keys, bool backward)
    : math_(math), queries_(queries), keys_(turned_keys.cols), scale_(args.scale()) {
  Worker& worker = math.worker;
  const Index distances = queries_ + keys_ - 1;
  buckets_ = {reinterpret_cast<std::int32_t*>(worker.buckets.words(distances)),
              static_cast<std::size_t>(distances)};
  for (Index i = 0; i < distances; ++i)
    buckets_[i] = static_cast<std::int32_t>(args.buckets.row_of(i - place_of(0)));
  if (const Matrix& bias = args.relative.bias) {
    biases_ = zeroed(worker.biases.matrix(DType::f32, 2, distances));
    for (Index i = 0; i < distances; ++i) biases_.floats()[i] = bias.floats(buckets_[i])[head] / scale_;
  }
  const auto [lowest, highest] = std::ranges::minmax(buckets_);
  first_bucket_ = lowest;
  for (std::int32_t& bucket : buckets_) bucket -= lowest;
  if (!args.relative.key) return;

  const Index count = highest - lowest + 1;
  relative_queries_ = args.relative.query.block(lowest, count, head * args.head_size(), args.head_size());
  relative_keys_ = args.relative.key.block(lowest, count, head * args.head_size(), args.head_size());
  turned_relative_keys_ = math.packed(worker.turned_relative_keys, {relative_keys_, /*transposed=*/true});
  const Matrix both = worker.key_terms.matrix(DType::f32, (backward ? 2 : 1) * count, keys_);
  key_terms_ = both.row_range(0, count);
  math.multiply(relative_queries_, turned_keys, key_terms_, /*accumulate=*/false);
  if (backward) key_term_gradients_ = zeroed(both.row_range(count, count));
}

void RelativeScores::add_to(const Matrix& scores, const Matrix& queries, Index first) const {
  for (Index row = 0; biases_ && row < scores.rows; ++row) {
    math_.kernels.elementwise({.input = biases_.block(0, 1, place_of(first + row), keys_),
                               .output = scores.row_range(row, 1),
                               .accumulate = true},
                              0, 1);
  }
  if (!relative_keys_) return;
  const Matrix query_terms = math_.matmul(math_.worker.query_terms, queries, turned_relative_keys_);
  const float* of_keys = key_terms_.floats();
  const Index stride = key_terms_.stride;
  for (Index row = 0; row < scores.rows; ++row) {
    const std::int32_t* bucket = &buckets_[place_of(first + row)];
    const float* of_query = query_terms.floats(row);
    float* score = scores.floats(row);
    for (Index key = 0; key < keys_; ++key)
      score[key] += of_query[bucket[key]] + of_keys[bucket[key] * stride + key];
  }
}

void RelativeScores::step_back(const Matrix& score_gradient, const Matrix& queries, Index first,
                               const Matrix& to_queries, const RelativeSums& sums) const {
  Worker& worker = math_.worker;
  const Matrix slopes = math_.in_type(DType::f32, worker.converted, score_gradient);
  for (Index row = 0; sums.bias && row < slopes.rows; ++row) {
    math_.kernels.elementwise({.input = slopes.row_range(row, 1),
                               .output = biases_.block(1, 1, place_of(first + row), keys_),
                               .accumulate = true},
                              0, 1);
  }
  if (!relative_keys_) return;
  const Matrix by_bucket = zeroed(worker.query_terms.matrix(DType::f32, slopes.rows, relative_keys_.rows));
  float* of_keys = key_term_gradients_.floats();
  const Index stride = key_term_gradients_.stride;
  for (Index row = 0; row < slopes.rows; ++row) {
    const std::int32_t* bucket = &buckets_[place_of(first + row)];
    const float* slope = slopes.floats(row);
    float* of_query = by_bucket.floats(row);
    for (Index key = 0; key < keys_; ++key) {
      of_query[bucket[key]] += slope[key];
      of_keys[bucket[key] * stride + key] += slope[key];
    }
  }
  const Matrix left = math_.in_type(math_.operand, worker.converted, by_bucket);
  math_.multiply(left, math_.packed(worker.block, {relative_keys_}), to_queries, /*accumulate=*/true);
  if (sums.key)
    math_.multiply_transposed(left, queries, sums.key.row_range(first_bucket_, left.cols),
                              /*accumulate=*/true);
}

void RelativeScores::finish(const Panels& keys, const Matrix& to_keys, const RelativeSums& sums) const {
  for (Index i = 0; sums.bias && i < biases_.cols; ++i)
    sums.bias.floats()[first_bucket_ + buckets_[i]] += biases_.floats(1)[i] / scale_;
  if (!relative_keys_) return;
  const Matrix left = math_.in_type(math_.operand, math_.worker.converted, key_term_gradients_);
  math_.multiply_transposed(left, relative_queries_, to_keys, /*accumulate=*/true);
  if (sums.query)
    math_.multiply(left, keys, sums.query.row_range(first_bucket_, left.rows), /*accumulate=*/true);
}

}  // namespace tamis::cpu
