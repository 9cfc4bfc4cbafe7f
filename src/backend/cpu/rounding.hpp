// Rounds the two sides of a matmul to 8 bits.
#pragma once

#include "backend/cpu/workers.hpp"

namespace tamis::cpu {

// A left-hand side. It lies in the workers' shared scratch.
struct RoundedRows {
  Matrix levels;
  Matrix ranges;
};

// `smoothing` may be empty.
RoundedRows round_rows(Workers& workers, const Matrix& input, const Int8Weight& smoothing);

// [2, input.cols], in the workers' scratch: no shifts, then scales that narrow the channels with outliers.
// They follow from the first rows.
Matrix find_smoothing(Workers& workers, const Matrix& input);

// Of the transpose of `input`. Also gives the sums of its columns, while they are in the cache.
RoundedRows round_columns_as_rows(Workers& workers, const Matrix& input, const Matrix& sums, bool accumulate);

// Fills `panels` on the calling thread. A transposed source is divided by the optional `depth_scale`. The
// result lies in the worker's scratch.
ColumnLevels round_panels(const Kernels& kernels, Worker& worker, const Unpacked& source,
                          const Matrix& depth_scale, const Panels& panels);

void run_quantize(Workers& workers, const op::Quantize& args);

}  // namespace tamis::cpu
