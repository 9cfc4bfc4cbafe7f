// The attention weights of one text, in every layer and head.
#pragma once

#include "infer/opened_model.hpp"
#include "tamis/inspect.hpp"

namespace tamis::infer {

Attention compute_attention(const OpenedModel& model, Backend& backend, const Text& text);

}  // namespace tamis::infer
