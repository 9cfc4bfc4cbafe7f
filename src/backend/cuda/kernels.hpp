// What each kernel is given, and the grid that it runs in. The host's compiler reads this too.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/operations.hpp"

// Recorded work is compared byte for byte, so no byte may be left undefined.
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

namespace tamis::cuda {

inline constexpr int kWarp = 32;

// A Matrix. Kernels move four columns at a time: in one access if the view is `wide`.
struct View {
  std::byte* data = nullptr;
  int rows = 0;
  int cols = 0;
  int stride = 0;
  std::uint16_t dtype = 0;
  std::uint16_t wide = 0;
};

// A Dropout.
struct Mask {
  const std::uint32_t* keys = nullptr;  // null: all is kept
  std::uint32_t site_hash = 0;
  std::int32_t threshold = 0;
  float scale = 1;
  int unused = 0;
};

struct Grid {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

// The ways of sharing out work.

struct ThreadPerQuad {
  static constexpr int kThreads = 256;
};

struct WarpPerRow {
  static constexpr int kThreads = 128;
  static constexpr int kRows = kThreads / kWarp;
};

// With no input, zeros.
struct Elementwise : ThreadPerQuad {
  View input, multiplier, output;
  Mask mask;
  std::int32_t accumulate = 0;
  float scale = 1;
};

// output = activation(input + bias)
struct Activate : ThreadPerQuad {
  View input, bias, output, slope;
  Index activation = 0;
};

// With the two gradients, it goes backward.
struct GatedActivate : ThreadPerQuad {
  View left, right, output, left_gradient, right_gradient;
  Index activation = 0;
};

// Turns the pairs of each head's columns by the row's position times their frequency, times `direction`.
struct Rotate : ThreadPerQuad {
  View input, output;
  const std::int32_t* positions;
  const float* frequencies;
  int half_head;
  float direction;
};

struct Gather : ThreadPerQuad {
  View table, output;
  const std::int32_t* indices;
  const float* scale;  // it changes from step to step
  Index accumulate;
};

// A row to be added, in a list that is sorted by target.
struct Placement {
  int row;
  int target;
  int run;  // at a target's first placement, how many it has; else 0
};

// A block adds up one run, over 128 columns.
struct ScatterAdd {
  static constexpr int kThreads = 256;
  View rows, table;
  const Placement* placements;
};

// Block (x, y) sums 128 columns over slice y of the rows, into row y of each output.
struct ColumnSums {
  static constexpr int kThreads = 256;
  View input, sums;
  View factor, weighted_sums;  // optional: the sums of input . factor
  int slice_rows;
  int accumulate;
};

struct AddNorm : WarpPerRow {
  View branch, residual, gain, bias, output, operand, normalized, inverse_deviation;
  Mask mask;
  float epsilon;
  int unused = 0;
};

struct AddNormBackward : WarpPerRow {
  View output_gradient, normalized, inverse_deviation, gain, branch_gradient, residual_gradient;
  Mask mask;
};

// A thread takes one column of one sequence. With `input_gradient`, it goes backward.
struct Pool {
  static constexpr int kThreads = 128;
  View input, output, input_gradient;
  const std::int32_t* offsets;
};

// Up to 16 queries with the keys that they attend to, or up to 16 keys with their queries.
struct Tile {
  static constexpr int kRows = 16;
  int first;       // its own first row
  int begin, end;  // the rows of its sequence; none, in a tile that only fills the grid
  int other_begin, other_end;
};

enum class AttentionPass { forward, queries, keys };

// What op::RelativeTerms add to a score.
struct RelativeArguments {
  View bias;
  View query_terms, key_terms;  // [rows, heads * count]: each token's dot product with each bucket
  View score_gradients;         // optional [queries, heads * longest], left by the pass over queries
  const std::int32_t* buckets;  // as op::Buckets; null if there are none
  int reach;
  int first;
  int count;
  int longest;
};

struct AttentionArguments {
  static constexpr int kThreads = 128;
  View query, key, value;
  View output;  // going backward, the gradient there
  View query_gradient, key_gradient, value_gradient;
  // [queries, 2 * heads]: the log of the softmax's divisor, and the weighted mean of the weights' gradients.
  // The pass over queries leaves them for the pass over keys.
  View statistics;
  Mask mask;
  const Tile* tiles;
  int tile_count;
  int heads;
  int head_size;
  float scale;
  int window;
  int unused = 0;
  RelativeArguments relative;
};

// Block (x, y, z) takes tile x, head y, and 128 of the head's columns.
template <AttentionPass kPass>
struct PlainAttention : AttentionArguments {};

// A warp takes a tile and a head. Without kPositioned, there is no window and there are no buckets.
template <AttentionPass kPass, int kHeadSize, bool kPositioned>
struct TensorAttention : AttentionArguments {};

// The distances that fall into one bucket.
struct Distances {
  int first;
  int last;
};

// Block (x, y) takes tile x and head y. For each row and bucket, it sums the gradients of the scores.
struct SumByBucket {
  static constexpr int kThreads = 128;
  RelativeArguments relative;
  View sums;  // a bucket's is in the column head * head_step + bucket * bucket_step
  const Tile* tiles;
  const Distances* distances;
  int head_step;
  int bucket_step;
  int by_key;  // the tiles are of keys
  float factor;
};

// One tensor's share of a kernel that goes through many.
struct Piece {
  static constexpr int kElements = 16384;  // for each block
  View value, gradient, first_moment, second_moment, prepared;
  int first_block;
  float clip, first_rate, second_rate, step_size, correction, decay, epsilon;
};

// Of each piece's value: one sum a block.
struct SquaredNorms {
  static constexpr int kThreads = 256;
  const Piece* pieces;
  Index count;
  float* sums;
};

struct AdamW {
  static constexpr int kThreads = 256;
  const Piece* pieces;
  Index count;
};

// Its rows are those of the padded panels.
struct QuantizeWeight : WarpPerRow {
  View weight, input_scale, values, scales, sums;
};

// Levels are stored less 128. `ranges` is [tokens, 2]: a TokenRange.
struct RoundTokens : WarpPerRow {
  View input, input_shift, input_scale, levels, ranges;
};

// A thread takes one output of kTokens tokens.
struct Int8Matmul {
  static constexpr int kThreads = 64;
  static constexpr int kTokens = 8;
  View levels, ranges, values, scales, sums, output;
};

// What cudaLaunchKernel takes.
template <class Kernel>
const void* entry_point();

}  // namespace tamis::cuda

#pragma GCC diagnostic pop
