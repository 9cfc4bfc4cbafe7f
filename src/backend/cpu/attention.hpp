// Attention over packed sequences. A thread holds one tile of scores, so memory is linear in the length.
#pragma once

#include "backend/cpu/workers.hpp"

namespace tamis::cpu {

void run_attention(Workers& workers, const op::Attention& args);

// Computes the weights again, which costs less than keeping them.
void run_attention_backward(Workers& workers, const op::Attention& args, const op::QueryKeyValue& gradients);

}  // namespace tamis::cpu
