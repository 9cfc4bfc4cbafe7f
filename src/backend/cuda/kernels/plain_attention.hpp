// Attention in plain f32 arithmetic, for any type, head size and alignment. A warp takes one row and meets
// the other side 32 rows at a time, so the scores are never stored.
#pragma once

#include "backend/cuda/kernels/positions.hpp"

namespace tamis::cuda {

// One head, as one warp sees it.
class PlainHead {
 public:
  TAMIS_DEVICE explicit PlainHead(const AttentionArguments& k)
      : size_(k.head_size),
        first_col_(index() * size_),
        own_(static_cast<int>(blockIdx.z) * 4 * kWarp + lane()) {}

  static TAMIS_DEVICE int index() { return static_cast<int>(blockIdx.y); }

  TAMIS_DEVICE float dot(const View& a, int a_row, const View& b, int b_row) const {
    float sum = 0;
    if (a.wide == 0 || b.wide == 0 || size_ % 4 != 0) {
      for (int col = first_col_; col < first_col_ + size_; ++col)
        sum += load_one(a, a_row, col) * load_one(b, b_row, col);
      return sum;
    }
    for (int col = first_col_; col < first_col_ + size_; col += 4) {
      const Quad left = load(a, a_row, col);
      const Quad right = load(b, b_row, col);
      TAMIS_FOR(i, 4) sum += left.at[i] * right.at[i];
    }
    return sum;
  }

  // Lane l gives the weight of row `first` + l. `sum` is four of the head's columns, 32 apart.
  TAMIS_DEVICE void add_rows(Quad& sum, float weight, const View& rows, int first, int end) const {
    __shared__ float weights[AttentionArguments::kThreads];
    weights[threadIdx.x] = weight;
    __syncwarp();
    for (int other = 0; own_ < size_ && other < lesser(kWarp, end - first); ++other) {
      TAMIS_FOR(i, 4) {
        if (own_ + i * kWarp >= size_) break;
        sum.at[i] +=
            weights[warp() * kWarp + other] * load_one(rows, first + other, first_col_ + own_ + i * kWarp);
      }
    }
    __syncwarp();
  }

  TAMIS_DEVICE void write(const View& target, int row, const Quad& sum, float scale) const {
    TAMIS_FOR(i, 4) {
      if (own_ + i * kWarp < size_) store_one(target, row, first_col_ + own_ + i * kWarp, sum.at[i] * scale);
    }
  }

 private:
  int size_;
  int first_col_;
  int own_;
};

// Takes in one more score from each lane. Returns what the earlier sums are to be multiplied by.
TAMIS_DEVICE float raise_top(float& top, float score) {
  const float before = top;
  top = fmaxf(top, lanes_max(score));
  return expf(before - top);
}

// Of a key that may lie past the window's `end`.
TAMIS_DEVICE float plain_score(const AttentionArguments& k, const Tile& tile, int query, int key, int end) {
  if (key >= end) return -INFINITY;
  return score_from(k, PlainHead(k).dot(k.query, query, k.key, key), query, key,
                    distance_to(tile, query, key));
}

TAMIS_DEVICE void attend(const AttentionArguments& k, const Tile& tile, int query) {
  const PlainHead head(k);
  const RowMask mask(k.mask, query);
  const RowRange keys = within_window(k, tile, query, query);
  float top = -INFINITY;
  float total = 0;
  Quad sum{};
  for (int first = keys.begin; first < keys.end; first += kWarp) {
    const int key = first + lane();
    const float score = plain_score(k, tile, query, key, keys.end);
    const float fade = raise_top(top, score);
    const float weight = expf(score - top);
    total = total * fade + weight;
    TAMIS_FOR(i, 4) sum.at[i] *= fade;
    head.add_rows(sum, weight * mask(head.index(), key - tile.other_begin), k.value, first, keys.end);
  }
  head.write(k.output, query, sum, 1 / lanes_sum(total));
}

TAMIS_DEVICE void back_to_query(const AttentionArguments& k, const Tile& tile, int query) {
  const PlainHead head(k);
  const RowMask mask(k.mask, query);
  const RowRange keys = within_window(k, tile, query, query);
  const auto gradient_of = [&](int key) {
    if (key >= keys.end) return 0.F;
    return head.dot(k.output, query, k.value, key) * mask(head.index(), key - tile.other_begin);
  };
  float top = -INFINITY;
  float total = 0;
  float mean = 0;
  for (int first = keys.begin; first < keys.end; first += kWarp) {
    const float score = plain_score(k, tile, query, first + lane(), keys.end);
    const float fade = raise_top(top, score);
    const float weight = expf(score - top);
    total = total * fade + weight;
    mean = mean * fade + weight * gradient_of(first + lane());
  }
  total = lanes_sum(total);
  mean = lanes_sum(mean) / total;
  const float log_total = top + logf(total);
  if (lane() == 0 && blockIdx.z == 0) {
    cell<float>(k.statistics, query, 2 * head.index()) = log_total;
    cell<float>(k.statistics, query, 2 * head.index() + 1) = mean;
  }
  Quad sum{};
  for (int first = keys.begin; first < keys.end; first += kWarp) {
    const int key = first + lane();
    const float weight = expf(plain_score(k, tile, query, key, keys.end) - log_total);
    const float score_gradient = weight * (gradient_of(key) - mean);
    if (blockIdx.z == 0) keep_score_gradient(k, tile, query, key, score_gradient);
    head.add_rows(sum, score_gradient, k.key, first, keys.end);
  }
  head.write(k.query_gradient, query, sum, k.scale);
}

TAMIS_DEVICE void back_to_key(const AttentionArguments& k, const Tile& tile, int key) {
  const PlainHead head(k);
  const RowRange queries = within_window(k, tile, key, key);
  Quad to_key{};
  Quad to_value{};
  for (int first = queries.begin; first < queries.end; first += kWarp) {
    float kept_weight = 0;
    float score_gradient = 0;
    if (const int query = first + lane(); query < queries.end) {
      const float kept = RowMask(k.mask, query)(head.index(), key - tile.begin);
      const float score =
          score_from(k, head.dot(k.query, query, k.key, key), query, key, -distance_to(tile, key, query));
      const float weight = expf(score - cell<float>(k.statistics, query, 2 * head.index()));
      kept_weight = weight * kept;
      score_gradient = weight * (head.dot(k.output, query, k.value, key) * kept -
                                 cell<float>(k.statistics, query, 2 * head.index() + 1));
    }
    head.add_rows(to_value, kept_weight, k.output, first, queries.end);
    head.add_rows(to_key, score_gradient, k.query, first, queries.end);
  }
  head.write(k.key_gradient, key, to_key, k.scale);
  head.write(k.value_gradient, key, to_value, 1);
}

template <AttentionPass kPass>
TAMIS_DEVICE void run(const PlainAttention<kPass>& k) {
  const Tile tile = global(k.tiles + blockIdx.x);
  const int end = lesser(tile.end, tile.first + Tile::kRows);
  for (int row = tile.first + warp(); row < end; row += AttentionArguments::kThreads / kWarp) {
    if constexpr (kPass == AttentionPass::forward) attend(k, tile, row);
    if constexpr (kPass == AttentionPass::queries) back_to_query(k, tile, row);
    if constexpr (kPass == AttentionPass::keys) back_to_key(k, tile, row);
  }
}

}  // namespace tamis::cuda
