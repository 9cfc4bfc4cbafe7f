// Looks into a model on one text: where it attends, and why it gave its score.
#pragma once

#include "infer/opened_model.hpp"
#include "tamis/inspect.hpp"

namespace tamis::infer {

Attention compute_attention(const OpenedModel& model, Backend& backend, const Text& text);

// Refuses a label that the model lacks, and steps out of range.
void check_explain_options(const OpenedModel& model, const ExplainOptions& options);

// The network needs keep_float_weights, and `tape` serves explanations alone.
Explanation explain(const OpenedModel& model, Tape& tape, const Text& text, const ExplainOptions& options);

}  // namespace tamis::infer
