// Attention on the tensor cores. A warp takes 16 rows of one sequence and meets the other side 16 rows at a
// time, so short texts waste little and the scores never leave the registers.
#pragma once

#include "backend/cuda/kernels/fragments.hpp"
#include "backend/cuda/kernels/positions.hpp"

namespace tamis::cuda {

// A tile of queries, and their softmax over the keys met so far.
template <int kSize, bool kPositioned>
struct QueryTile {
  const AttentionArguments& k;
  const Tile& tile;
  Rows<kSize> queries{k.query, tile.first, tile.end};
  RowMask masks[2] = {{k.mask, lesser(tile.first + fragment_row(0), tile.end - 1)},
                      {k.mask, lesser(tile.first + fragment_row(1), tile.end - 1)}};
  float top[2] = {-INFINITY, -INFINITY};
  float total[2] = {};  // of this lane's columns

  TAMIS_DEVICE Square scores(const Rows<kSize>& keys, int first) const {
    Square result = queries.dots(keys);
    Square::for_each([&](int block, int place, int half, int col) {
      const int query = lesser(tile.first + fragment_row(half), tile.end - 1);
      const int key = first + col;
      float& value = result.at[block][place];
      value = key >= tile.other_end ? -INFINITY
              : kPositioned         ? score_from(k, value, query, key, distance_to(tile, query, key))
                                    : k.scale * value;
    });
    return result;
  }

  TAMIS_DEVICE void drop(Square& values, int first) const {
    Square::for_each([&](int block, int place, int half, int col) {
      values.at[block][place] *= masks[half](static_cast<int>(blockIdx.y), first + col - tile.other_begin);
    });
  }

  // Turns scores into weights, not yet divided by their total. Earlier sums are to be multiplied by `fade`.
  TAMIS_DEVICE void meet(Square& values, float (&fade)[2]) {
    TAMIS_FOR(half, 2) {
      const float own = fmaxf(fmaxf(values.at[0][2 * half], values.at[0][2 * half + 1]),
                              fmaxf(values.at[1][2 * half], values.at[1][2 * half + 1]));
      const float raised = fmaxf(top[half], lanes_max<4>(own));
      fade[half] = __expf(top[half] - raised);
      top[half] = raised;
      total[half] *= fade[half];
    }
    Square::for_each([&](int block, int place, int half, int) {
      total[half] += values.at[block][place] = __expf(values.at[block][place] - top[half]);
    });
  }
};

template <int kSize, bool kPositioned>
TAMIS_DEVICE void attend_tile(const AttentionArguments& k, const Tile& tile, RowRange others) {
  QueryTile<kSize, kPositioned> own{k, tile};
  RowSums<kSize> sums;
  for (int first = others.begin; first < others.end; first += Tile::kRows) {
    const Rows<kSize> values(k.value, first, tile.other_end);
    Square weights = own.scores({k.key, first, tile.other_end}, first);
    float fade[2];
    own.meet(weights, fade);
    own.drop(weights, first);
    TAMIS_FOR(half, 2) sums.scale(half, fade[half]);
    sums.add(weights, values);
  }
  TAMIS_FOR(half, 2) sums.scale(half, 1 / lanes_sum<4>(own.total[half]));
  sums.write(k.output, tile.first, tile.end);
}

template <int kSize, bool kPositioned>
TAMIS_DEVICE void back_to_queries(const AttentionArguments& k, const Tile& tile, RowRange others) {
  QueryTile<kSize, kPositioned> own{k, tile};
  const Rows<kSize> output_gradient(k.output, tile.first, tile.end);
  const auto weight_gradients = [&](int first) {
    Square result = output_gradient.dots({k.value, first, tile.other_end});
    own.drop(result, first);
    return result;
  };

  float mean[2] = {};
  for (int first = others.begin; first < others.end; first += Tile::kRows) {
    Square weights = own.scores({k.key, first, tile.other_end}, first);
    const Square gradients = weight_gradients(first);
    float fade[2];
    own.meet(weights, fade);
    TAMIS_FOR(half, 2) mean[half] *= fade[half];
    Square::for_each([&](int block, int place, int half, int) {
      mean[half] += weights.at[block][place] * gradients.at[block][place];
    });
  }
  float log_total[2];
  TAMIS_FOR(half, 2) {
    const float total = lanes_sum<4>(own.total[half]);
    mean[half] = lanes_sum<4>(mean[half]) / total;
    log_total[half] = own.top[half] + logf(total);
    if (const int query = tile.first + fragment_row(half); query < tile.end && lane() % 4 == 0) {
      cell<float>(k.statistics, query, 2 * static_cast<int>(blockIdx.y)) = log_total[half];
      cell<float>(k.statistics, query, 2 * static_cast<int>(blockIdx.y) + 1) = mean[half];
    }
  }

  RowSums<kSize> sums;
  for (int first = others.begin; first < others.end; first += Tile::kRows) {
    const Rows<kSize> keys(k.key, first, tile.other_end);
    const Square scores = own.scores(keys, first);
    Square gradients = weight_gradients(first);
    Square::for_each([&](int block, int place, int half, int col) {
      const float weight = __expf(scores.at[block][place] - log_total[half]);
      const float excess = gradients.at[block][place] - mean[half];
      if (kPositioned)
        keep_score_gradient(k, tile, tile.first + fragment_row(half), first + col, weight * excess);
      gradients.at[block][place] = k.scale * weight * excess;
    });
    sums.add(gradients, keys);
  }
  sums.write(k.query_gradient, tile.first, tile.end);
}

// Here the squares have a row for each key, and a column for each query.
template <int kSize, bool kPositioned>
TAMIS_DEVICE void back_to_keys(const AttentionArguments& k, const Tile& tile, RowRange others) {
  const int head = static_cast<int>(blockIdx.y);
  const Rows<kSize> keys(k.key, tile.first, tile.end);
  const Rows<kSize> values(k.value, tile.first, tile.end);
  RowSums<kSize> to_keys;
  RowSums<kSize> to_values;
  for (int first = others.begin; first < others.end; first += Tile::kRows) {
    const Rows<kSize> queries(k.query, first, tile.other_end);
    const Rows<kSize> output_gradient(k.output, first, tile.other_end);
    Square weights = keys.dots(queries);
    Square gradients = values.dots(output_gradient);
    Square::for_each([&](int block, int place, int half, int col) {
      const int query = lesser(first + col, tile.other_end - 1);
      const int key = tile.first + fragment_row(half);
      const float kept = RowMask(k.mask, query)(head, key - tile.begin);
      const float log_total = cell<float>(k.statistics, query, 2 * head);
      const float mean = cell<float>(k.statistics, query, 2 * head + 1);
      const bool real = first + col < tile.other_end && key < tile.end;
      const float dot = weights.at[block][place];
      const float weight =
          !real         ? 0
          : kPositioned ? __expf(score_from(k, dot, query, key, -distance_to(tile, key, query)) - log_total)
                        : __expf(k.scale * dot - log_total);
      weights.at[block][place] = weight * kept;
      gradients.at[block][place] = k.scale * weight * (gradients.at[block][place] * kept - mean);
    });
    to_values.add(weights, output_gradient);
    to_keys.add(gradients, queries);
  }
  to_keys.write(k.key_gradient, tile.first, tile.end);
  to_values.write(k.value_gradient, tile.first, tile.end);
}

template <AttentionPass kPass, int kSize, bool kPositioned>
TAMIS_DEVICE void run(const TensorAttention<kPass, kSize, kPositioned>& k) {
  const int number = static_cast<int>(blockIdx.x) * (AttentionArguments::kThreads / kWarp) + warp();
  if (number >= k.tile_count) return;
  const Tile tile = global(k.tiles + number);
  if (tile.first >= tile.end) return;
  // Every row's window starts within the first 16 of these, so no row's first scores are all hidden.
  const RowRange others =
      kPositioned ? within_window(k, tile, tile.first, lesser(tile.first + Tile::kRows, tile.end) - 1)
                  : RowRange{tile.other_begin, tile.other_end};
  if constexpr (kPass == AttentionPass::forward) attend_tile<kSize, kPositioned>(k, tile, others);
  if constexpr (kPass == AttentionPass::queries) back_to_queries<kSize, kPositioned>(k, tile, others);
  if constexpr (kPass == AttentionPass::keys) back_to_keys<kSize, kPositioned>(k, tile, others);
}

}  // namespace tamis::cuda
