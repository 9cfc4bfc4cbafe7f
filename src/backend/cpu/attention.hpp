// Attention over packed sequences. The scores of one head of one sequence never leave a thread's scratch.
#pragma once

#include "backend/cpu/workers.hpp"

namespace tamis::cpu {

void run_attention(Workers& workers, const op::Attention& args);

// Computes the weights again, which costs less than keeping them.
void run_attention_backward(Workers& workers, const op::Attention& args, const op::QueryKeyValue& gradients);

}  // namespace tamis::cpu
