// Attention as its definition has it, in double precision. The matrices lie in the host's memory.
#pragma once

#include <vector>

#include "backend/operations.hpp"

namespace tamis::reference {

void attention(const op::Attention& args);
void attention_backward(const op::Attention& args, const op::QueryKeyValue& gradients);

// Appends the weights before dropout: by sequence, head, query and key. Reads no values and no output.
void append_attention_weights(const op::Attention& args, std::vector<float>& weights);

}  // namespace tamis::reference
