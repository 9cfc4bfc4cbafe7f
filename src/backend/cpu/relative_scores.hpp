// What relative positions add to the scores of one head and one sequence, and the gradients of that.
#pragma once

#include "backend/cpu/head_matmuls.hpp"

namespace tamis::cpu {

// One head's sums of the gradients of op::RelativeTerms, in f32. Its bias is a row.
using RelativeSums = op::RelativeTerms;

// Each token meets each bucket that the sequence can reach in a matmul, and the scores pick from the results.
class RelativeScores {
 public:
  RelativeScores(const HeadMatmuls& math, const op::Attention& args, Index head, Index queries,
                 const Panels& turned_keys, bool backward);

  // `scores`, not yet scaled, are those of `queries`, which start at the position `first`, with every key.
  void add_to(const Matrix& scores, const Matrix& queries, Index first) const;

  // For each such tile. Adds to `to_queries`, in f32, and to `sums` where those are present.
  void step_back(const Matrix& score_gradient, const Matrix& queries, Index first, const Matrix& to_queries,
                 const RelativeSums& sums) const;
  // After the last one.
  void finish(const Panels& keys, const Matrix& to_keys, const RelativeSums& sums) const;

 private:
  // Where the distance from `query` to the first key is, in the lists by distance.
  Index place_of(Index query) const { return queries_ - 1 - query; }

  const HeadMatmuls& math_;
  Index queries_;
  Index keys_;
  float scale_;
  Index first_bucket_ = 0;
  std::span<std::int32_t> buckets_;  // by distance, counted from the first
  Matrix biases_;                    // by distance, divided by the scale; then a row for their gradients
  Matrix relative_queries_;
  Matrix relative_keys_;
  Panels turned_relative_keys_;
  Matrix key_terms_;  // [buckets, keys]
  Matrix key_term_gradients_;
};

}  // namespace tamis::cpu
