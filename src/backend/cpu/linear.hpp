// A dense layer's matmuls, cut into tiles for the threads.
#pragma once

#include "backend/cpu/workers.hpp"

namespace tamis::cpu {

Buffer prepare_weight(Workers& workers, const Matrix& weight, DType operand, Arena& arena);

void run_linear(Workers& workers, const op::Linear& args);
void run_input_gradient(Workers& workers, const op::InputGradient& args);
void run_weight_gradient(Workers& workers, const op::WeightGradient& args);

void run_int8_linear(Workers& workers, const op::Int8Linear& args);

}  // namespace tamis::cpu
