// All that sets one kind of matmul apart: its operands' type, their scaling and packing, and its
// micro-kernel.
#pragma once

#include "backend/cpu/panels.hpp"

namespace tamis::cpu {

struct Worker;
struct Workers;

// A left-hand side, ready for a micro-kernel. It may lie in the workers' shared scratch.
struct LeftSide {
  Matrix values;
  Matrix ranges;       // if `values` are levels: each row's TokenRange
  Matrix depth_scale;  // optional: what they were multiplied by before they were rounded
};

struct Arithmetic {
  DType operand;
  MicroKernel kernel;
  // From the rows of `input`: a layer's activations, which have outliers, or else gradients.
  LeftSide (*rows)(Workers& workers, const Matrix& input, bool activations);
  // From its columns. Also gives their optional `sums`, while they are in the cache.
  LeftSide (*columns)(Workers& workers, const Matrix& input, const Matrix& sums, bool accumulate);
  // Fills `panels` on the calling thread, and undoes `depth_scale`. The result lies in the worker's scratch.
  ColumnLevels (*pack)(const Kernels& kernels, Worker& worker, const Unpacked& source,
                       const Matrix& depth_scale, const Panels& panels);
  bool by_onednn = false;  // `kernel` takes only what oneDNN has no fast code for
};

// f32 or bf16.
Arithmetic float_arithmetic(DType operand, MicroKernel kernel, bool by_onednn);
Arithmetic int16_arithmetic(const Processor& processor);
Arithmetic int8_arithmetic(const Processor& processor);
// Adds the optional `tiles` to an int8 kernel, if they give its bits in a small trial.
MicroKernel with_tiles(const Kernels& kernels, const MicroKernel& strips, TileKernel tiles);

// For a layer that is stored in int8, with the smoothing that was fitted to it.
LeftSide round_rows(Workers& workers, const Matrix& input, const Int8Weight& smoothing);
void run_quantize(Workers& workers, const op::Quantize& args);

}  // namespace tamis::cpu
