#include "infer/scoring.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"

namespace tamis::infer {
namespace {

// Enough rows to pay for reading the weights, and few enough for the activations to stay in the last cache.
constexpr Index kScoringTokens = 1536;

// Calls body(batch, begin, end) for successive runs of rows.
template <class Body>
void for_each_batch(Tape& tape, const TokenRows& rows, const Body& body) {
  PackedBatch batch;
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    end = rows.end_of_batch(begin, kScoringTokens);
    batch.clear();
    for (std::size_t row = begin; row < end; ++row) rows.add_to(batch, row);
    tape.begin(/*training=*/false);
    body(batch, begin, end);
  }
}

}  // namespace

std::vector<float> compute_logits(const model::Network& network, Tape& tape, const TokenRows& rows,
                                  Observer* observer) {
  const auto outputs = static_cast<std::size_t>(network.outputs());
  std::vector<float> logits(rows.size() * outputs);
  for_each_batch(tape, rows, [&](const PackedBatch& batch, std::size_t begin, std::size_t end) {
    if (observer != nullptr && observer->stop_requested()) throw Interrupted("interrupted");
    const Tensor result = network.logits(tape, batch);
    Index window = 0;
    for (std::size_t row = begin; row < end; window += rows.windows(row++)) {
      pool_windows(result.value.row_range(window, rows.windows(row)),
                   std::span(logits).subspan(row * outputs, outputs));
    }
    if (observer != nullptr) observer->on_scoring({static_cast<Index>(end), static_cast<Index>(rows.size())});
  });
  return logits;
}

std::vector<Embedding> compute_embeddings(const model::Network& network, Tape& tape, const TokenRows& rows,
                                          Pooling pooling) {
  const Index width = network.config().hidden;
  std::vector<Embedding> embeddings;
  for_each_batch(tape, rows, [&](const PackedBatch& batch, std::size_t begin, std::size_t end) {
    Tensor hidden = network.hidden_states(tape, batch, /*firsts_only=*/pooling == Pooling::cls);
    if (pooling == Pooling::mean) hidden = nn::pool(tape, hidden, batch.tokens(), /*with_maximum=*/false);
    Index next = 0;
    for (std::size_t row = begin; row < end; ++row) {
      const Matrix own =
          hidden.value.row_range(next, pooling == Pooling::none ? rows.tokens(row) : rows.windows(row));
      next += own.rows;
      Embedding& embedding =
          embeddings.emplace_back(Embedding{static_cast<int>(width), {}, rows.truncated(row)});
      if (pooling == Pooling::none) {
        embedding.values.assign(own.floats(), own.floats(own.rows));
      } else {
        embedding.values.resize(width);
        pool_windows(own, embedding.values);
      }
    }
  });
  return embeddings;
}

bool all_finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

}  // namespace tamis::infer
