// The attention weights of one text, in every layer and head.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "infer/inspect.hpp"
#include "infer/words.hpp"

namespace tamis::infer {
namespace {

std::vector<float> values_of(Tape& tape, const Matrix& matrix) {
  const Buffer whole = tape.arena().allocate(DType::f32, matrix.rows, matrix.cols);
  tape.backend().elementwise({.input = matrix, .output = whole});
  std::vector<float> values(matrix.size());
  tape.backend().download(whole, values.data());
  return values;
}

// The back ends never store the weights, so they are worked out again from the queries and the keys.
void append_weights(Tape& tape, const op::Attention& attention, std::vector<float>& weights) {
  const Index tokens = attention.input.key.rows;
  const Index size = attention.input.key.cols / attention.heads;
  std::vector<double> shares(tokens);
  for (Index head = 0; head < attention.heads; ++head) {
    const std::vector<float> queries = values_of(tape, attention.input.query.col_range(head * size, size));
    const std::vector<float> keys = values_of(tape, attention.input.key.col_range(head * size, size));
    for (auto query = queries.begin(); query != queries.end(); query += size) {
      for (Index to = 0; to < tokens; ++to)
        shares[to] = std::transform_reduce(query, query + size, &keys[to * size], 0.0) / std::sqrt(size);
      const double top = *std::ranges::max_element(shares);
      double sum = 0;
      for (double& share : shares) sum += share = std::exp(share - top);
      for (const double share : shares) weights.push_back(static_cast<float>(share / sum));
    }
  }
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
