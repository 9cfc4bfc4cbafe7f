// The gradient's norm and the AdamW update, each in one launch for all of a model's tensors.
#pragma once

#include "backend/cuda/kernels/sums.hpp"

namespace tamis::cuda {

// Calls body(piece, col) for this thread's quads of the piece that the block belongs to.
template <class Kernel, class Body>
TAMIS_DEVICE void for_own_quads(const Kernel& k, const Body& body) {
  const int block = static_cast<int>(blockIdx.x);
  int low = 0;
  for (int high = static_cast<int>(k.count); high - low > 1;) {
    const int middle = (low + high) / 2;
    if (global(k.pieces + middle).first_block <= block) {
      low = middle;
    } else {
      high = middle;
    }
  }
  const Piece piece = global(k.pieces + low);
  const int begin = (block - piece.first_block) * Piece::kElements;
  const int end = lesser(piece.value.cols, begin + Piece::kElements);
  for (int col = begin + 4 * static_cast<int>(threadIdx.x); col < end; col += 4 * Kernel::kThreads)
    body(piece, col);
}

TAMIS_DEVICE void run(const SquaredNorms& k) {
  Quad squares{};
  for_own_quads(k, [&](const Piece& piece, int col) {
    const Quad quad = load(piece.value, 0, col);
    TAMIS_FOR(i, 4) squares.at[i] += quad.at[i] * quad.at[i];
  });
  squares = warps_sum<SquaredNorms::kThreads>(squares);
  if (warp() != 0) return;
  const float sum = lanes_sum(squares.at[0] + squares.at[1] + squares.at[2] + squares.at[3]);
  if (lane() == 0) global(k.sums + blockIdx.x) = sum;
}

TAMIS_DEVICE void run(const AdamW& k) {
  for_own_quads(k, [](const Piece& p, int col) {
    const Quad gradients = load(p.gradient, 0, col);
    Quad first = load(p.first_moment, 0, col);
    Quad second = load(p.second_moment, 0, col);
    Quad value = load(p.value, 0, col);
    TAMIS_FOR(i, 4) {
      const float gradient = gradients.at[i] * p.clip;
      first.at[i] += (gradient - first.at[i]) * p.first_rate;
      second.at[i] += (gradient * gradient - second.at[i]) * p.second_rate;
      const float direction = first.at[i] / (sqrtf(second.at[i]) * p.correction + p.epsilon);
      value.at[i] = value.at[i] * p.decay - p.step_size * direction;
    }
    store(p.first_moment, 0, col, first);
    store(p.second_moment, 0, col, second);
    store(p.value, 0, col, value);
    store(p.prepared, 0, col, value);
  });
}

}  // namespace tamis::cuda
