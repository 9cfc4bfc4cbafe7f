// The attention weights of one text, in every layer and head.
#include <vector>

#include "backend/reference/attention.hpp"
#include "backend/transfer.hpp"
#include "base/errors.hpp"
#include "infer/inspect.hpp"
#include "infer/words.hpp"

namespace tamis::infer {
namespace {

// The back ends never store the weights, so they are worked out again on the host.
void append_weights(Tape& tape, op::Attention attention, std::vector<float>& weights) {
  std::vector<Buffer> copies;
  std::vector<Fetched> fetched;
  op::RelativeTerms& relative = attention.relative;
  for (Matrix* matrix :
       {&attention.input.query, &attention.input.key, &relative.bias, &relative.query, &relative.key}) {
    if (!*matrix) continue;
    const Matrix whole = copies.emplace_back(tape.arena().allocate(DType::f32, matrix->rows, matrix->cols));
    tape.backend().elementwise({.input = *matrix, .output = whole});
    *matrix = fetched.emplace_back(tape.backend(), whole);
  }
  reference::append_attention_weights(attention, weights);
}

}  // namespace

Attention compute_attention(const OpenedModel& model, Backend& backend, const Text& text) {
  const model::Source& source = model.source;
  const Encoding encoding = source.tokenizer.encode(text, model.fit.max_length);
  if (encoding.ids.size() > Attention::kMostTokens) {
    refuse("the text has {}{} tokens, and attention is shown for at most {}; shorten it, or give @max_length",
           encoding.truncated ? "over " : "", encoding.ids.size(), Attention::kMostTokens);
  }
  Attention attention{.text = text,
                      .tokens = spell_tokens(encoding, source.tokenizer),
                      .layers = static_cast<int>(source.config.layers),
                      .heads = static_cast<int>(source.config.heads),
                      .truncated = encoding.truncated};
  PackedBatch batch;
  TokenRows({&encoding, 1}, source).add_to(batch, 0);
  Tape tape(backend);
  tape.attention_watcher = [&](const op::Attention& layer) {
    append_weights(tape, layer, attention.weights);
  };
  tape.begin(/*training=*/false);
  model.network.hidden_states(tape, batch, /*firsts_only=*/false);
  model.require_finite(attention.weights);
  return attention;
}

}  // namespace tamis::infer
