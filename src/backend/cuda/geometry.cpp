#include "backend/cuda/geometry.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "tamis/error.hpp"

namespace tamis::cuda {
namespace {

// Less than an int holds, so that a kernel may step past the end.
constexpr Index kLargestCount = std::numeric_limits<int>::max() - (1 << 20);

int narrow(Index count) {
  if (count > kLargestCount)
    throw Error(MarkedText("a matrix is too large for the CUDA kernels; try a lower @token_budget"));
  return static_cast<int>(count);
}

// A row-major matrix, read by columns, is its own transpose.
Layout layout_of(const Matrix& matrix) {
  return {matrix.cols, matrix.rows, matrix.stride, matrix.dtype,
          std::min(alignment_of(matrix.data), alignment_of(matrix.at(1)))};
}

}  // namespace

int alignment_of(const void* address) {
  return 1 << std::countr_zero(reinterpret_cast<std::uintptr_t>(address) | 256U);
}

bool rows_aligned(const Matrix& matrix, int bytes) {
  return alignment_of(matrix.data) >= bytes && matrix.stride_bytes() % bytes == 0;
}

View view(const Matrix& matrix) {
  if (!matrix) return {};
  const bool wide = (matrix.dtype == DType::f32 || matrix.dtype == DType::bf16) && matrix.cols % 4 == 0 &&
                    rows_aligned(matrix, 4 * static_cast<int>(matrix.element_bytes()));
  return {matrix.data,
          narrow(matrix.rows),
          narrow(matrix.cols),
          narrow(matrix.stride),
          static_cast<std::uint16_t>(matrix.dtype),
          wide};
}

View flat_view(const Matrix& matrix) {
  return view(Matrix::over(matrix.data, matrix.dtype, 1, matrix.size()));
}

Grid grid(Index x, Index y, Index z) {
  constexpr Index kMostInYAndZ = 65535;
  if (y > kMostInYAndZ || z > kMostInYAndZ) throw Error("a matrix is too wide for the CUDA kernels");
  return {static_cast<unsigned>(narrow(x)), static_cast<unsigned>(y), static_cast<unsigned>(z)};
}

Grid thread_per_quad(const Matrix& matrix) {
  return grid(ceil_div(narrow(matrix.rows * ceil_div(matrix.cols, 4)), ThreadPerQuad::kThreads));
}

Grid warp_per_row(Index rows) { return grid(ceil_div(rows, WarpPerRow::kRows)); }

Grid plain_attention_grid(const AttentionArguments& args) {
  return grid(args.tile_count, args.heads, column_blocks(args.head_size));
}

Grid tensor_attention_grid(const AttentionArguments& args) {
  return grid(ceil_div(args.tile_count, AttentionArguments::kThreads / kWarp), args.heads);
}

Slices slices_of(Index rows) {
  constexpr Index kMost = 64;
  const Index each = std::max(kMost, ceil_div(rows, kMost));
  return {narrow(std::max<Index>(1, ceil_div(rows, each))), narrow(each)};
}

std::vector<Tile> tiles_of(const Sequences& own, const Sequences& other) {
  std::vector<Tile> tiles((own.rows() + own.count() * (Tile::kRows - 1)) / Tile::kRows);
  auto next = tiles.begin();
  for (Index s = 0; s < own.count(); ++s) {
    for (int first = own.offsets[s]; first < own.offsets[s + 1]; first += Tile::kRows)
      *next++ = {first, own.offsets[s], own.offsets[s + 1], other.offsets[s], other.offsets[s + 1]};
  }
  return tiles;
}

std::vector<std::int32_t> positions_of(const Sequences& sequences) {
  std::vector<std::int32_t> positions(sequences.rows());
  for (Index s = 0; s < sequences.count(); ++s)
    std::iota(positions.begin() + sequences.offsets[s], positions.begin() + sequences.offsets[s + 1], 0);
  return positions;
}

std::vector<Distances> distances_of(const op::Buckets& buckets, Index count) {
  constexpr int kFar = 1 << 24;
  std::vector<Distances> all(count, {kFar, -kFar});
  const int reach = narrow(buckets.reach());
  for (int distance = -reach; distance <= reach; ++distance) {
    Distances& own = all[buckets.row_of(distance)];
    own = {std::min(own.first, distance == -reach ? -kFar : distance), distance == reach ? kFar : distance};
  }
  return all;
}

std::vector<Placement> placements_of(std::span<const std::int32_t> indices, std::int32_t fixed_row) {
  std::vector<Placement> all;
  all.reserve(indices.size());
  for (int row = 0; const std::int32_t index : indices) all.push_back({row++, index, 0});
  std::ranges::stable_sort(all, {}, &Placement::target);
  for (std::size_t i = 0, first = 0; i < all.size(); ++i) {
    if (all[i].target != all[first].target) first = i;
    if (all[i].target >= 0 && all[i].target != fixed_row) ++all[first].run;
  }
  return all;
}

Piece piece_of(const op::AdamW& a) {
  const auto single = [](double value) { return static_cast<float>(value); };
  return {.value = flat_view(a.value),
          .gradient = flat_view(a.gradient),
          .first_moment = flat_view(a.first_moment),
          .second_moment = flat_view(a.second_moment),
          .prepared = flat_view(a.prepared),
          .clip = single(a.gradient_scale),
          .first_rate = single(1 - a.beta1),
          .second_rate = single(1 - a.beta2),
          .step_size = single(a.learning_rate / (1 - std::pow(a.beta1, a.step))),
          .correction = single(1 / std::sqrt(1 - std::pow(a.beta2, a.step))),
          .decay = single(1 - a.learning_rate * a.weight_decay),
          .epsilon = single(a.epsilon)};
}

Index share_out(std::span<Piece> pieces) {
  Index blocks = 0;
  for (Piece& piece : pieces) {
    piece.first_block = narrow(blocks);
    blocks += ceil_div(piece.value.cols, Piece::kElements);
  }
  return blocks;
}

bool suits_tensor_cores(std::span<const Matrix> operands, Index head_size) {
  return (head_size == 32 || head_size == 64) && std::ranges::all_of(operands, [](const Matrix& matrix) {
           return !matrix || (matrix.dtype == DType::bf16 && rows_aligned(matrix, 16));
         });
}

bool suits_bias_epilogue(const Matrix& input, const Matrix& weight, const Matrix& output) {
  return std::ranges::all_of(std::array{input, weight, output}, [&](const Matrix& matrix) {
    return matrix.dtype == input.dtype && rows_aligned(matrix, 16) && matrix.cols % 8 == 0;
  });
}

// The transpose of the output is the matmul of the factors' transposes, in the other order.
Matmul matmul_of(const Factor& left, const Factor& right, const Matrix& output, const Matrix& bias,
                 bool accumulate) {
  return {{layout_of(right.matrix), layout_of(left.matrix), layout_of(output), right.transposed,
           left.transposed, bias ? alignment_of(bias.data) : 0},
          right.matrix.data,
          left.matrix.data,
          output.data,
          bias.data,
          accumulate};
}

}  // namespace tamis::cuda
