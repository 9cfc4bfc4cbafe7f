// What both kinds of attention kernel know of windows and of relative positions. Block row y is the head.
#pragma once

#include "backend/cuda/kernels/access.hpp"

namespace tamis::cuda {

struct RowRange {
  int begin;
  int end;
};

// The rows of the other side that lie in the window of any of a tile's rows from `first` to `last`.
TAMIS_DEVICE RowRange within_window(const AttentionArguments& k, const Tile& tile, int first, int last) {
  return {tile.other_begin + greater(0, first - tile.begin - k.window),
          tile.other_begin + lesser(tile.other_end - tile.other_begin, last - tile.begin + k.window + 1)};
}

// From the dot product of the rows `query` and `key`, which are `distance` positions apart.
TAMIS_DEVICE float score_from(const AttentionArguments& k, float dot, int query, int key, int distance) {
  if (distance > k.window || -distance > k.window) return -INFINITY;
  const RelativeArguments& r = k.relative;
  if (r.buckets == nullptr) return k.scale * dot;
  const int head = static_cast<int>(blockIdx.y);
  const int bucket = global(r.buckets + r.reach + greater(-r.reach, lesser(distance, r.reach))) - r.first;
  if (r.query_terms.data != nullptr) {
    const int col = head * r.count + bucket;
    dot += cell<float>(r.query_terms, query, col) + cell<float>(r.key_terms, key, col);
  }
  return k.scale * dot + (r.bias.data != nullptr ? cell<float>(r.bias, bucket, head) : 0);
}

// In positions, from one of a tile's rows to a row of the other side.
TAMIS_DEVICE int distance_to(const Tile& tile, int own, int other) {
  return (other - tile.other_begin) - (own - tile.begin);
}

TAMIS_DEVICE void keep_score_gradient(const AttentionArguments& k, const Tile& tile, int query, int key,
                                      float value) {
  const RelativeArguments& r = k.relative;
  if (r.score_gradients.data == nullptr || query >= tile.end || key >= tile.other_end) return;
  cell<float>(r.score_gradients, query, static_cast<int>(blockIdx.y) * r.longest + key - tile.other_begin) =
      value;
}

TAMIS_DEVICE void run(const SumByBucket& k) {
  const RelativeArguments& r = k.relative;
  const Tile tile = global(k.tiles + blockIdx.x);
  const int head = static_cast<int>(blockIdx.y);
  const int sums = lesser(Tile::kRows, tile.end - tile.first) * r.count;
  for (int next = static_cast<int>(threadIdx.x); next < sums; next += SumByBucket::kThreads) {
    const int row = tile.first + next / r.count;
    const int bucket = next % r.count;
    const int own = row - tile.begin;
    const Distances distances = global(k.distances + bucket);
    const int first = k.by_key != 0 ? own - distances.last : own + distances.first;
    const int last = lesser(first + distances.last - distances.first, tile.other_end - tile.other_begin - 1);
    float sum = 0;
    for (int other = greater(first, 0); other <= last; ++other) {
      sum += k.by_key != 0 ? cell<float>(r.score_gradients, tile.other_begin + other, head * r.longest + own)
                           : cell<float>(r.score_gradients, row, head * r.longest + other);
    }
    store_one(k.sums, row, head * k.head_step + bucket * k.bucket_step, sum * k.factor);
  }
}

}  // namespace tamis::cuda
