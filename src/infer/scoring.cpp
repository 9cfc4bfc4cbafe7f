#include "infer/scoring.hpp"

#include <algorithm>
#include <cmath>

#include "backend/transfer.hpp"
#include "base/errors.hpp"

namespace tamis::infer {
namespace {

// For successive runs of rows, calls read(the result of compute(batch), begin, end).
template <class Compute, class Read>
void for_each_batch(const model::Network& network, Tape& tape, const TokenRows& rows, const Compute& compute,
                    const Read& read) {
  PackedBatch batch;
  ResultPipeline results(tape.backend());
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    end = rows.end_of_batch(begin, tape.backend().traits().scoring_tokens);
    batch.clear();
    for (std::size_t row = begin; row < end; ++row) rows.add_to(batch, row);
    network.round_out(batch);
    tape.begin(/*training=*/false);
    results.push(compute(batch).value,
                 [&read, begin, end](const Matrix& result) { read(result, begin, end); });
  }
  results.flush();
}

}  // namespace

std::vector<float> compute_logits(const model::Network& network, Tape& tape, const TokenRows& rows,
                                  Observer* observer) {
  const auto outputs = static_cast<std::size_t>(network.outputs());
  std::vector<float> logits(rows.size() * outputs);
  const auto compute = [&](const PackedBatch& batch) {
    if (observer != nullptr && observer->stop_requested()) throw Interrupted("interrupted");
    return network.logits(tape, batch);
  };
  for_each_batch(network, tape, rows, compute, [&](const Matrix& result, std::size_t begin, std::size_t end) {
    Index window = 0;
    for (std::size_t row = begin; row < end; window += rows.windows(row++)) {
      pool_windows(result.row_range(window, rows.windows(row)),
                   std::span(logits).subspan(row * outputs, outputs));
    }
    if (observer != nullptr) observer->on_scoring({static_cast<Index>(end), static_cast<Index>(rows.size())});
  });
  return logits;
}

std::vector<float> compute_logits_and_summaries(const model::Network& network, Tape& tape,
                                                const TokenRows& rows, Index channels, Observer* observer) {
  const Index outputs = network.outputs();
  const Index hidden = network.config().hidden;
  const auto compute = [&](const PackedBatch& batch) {
    if (observer != nullptr && observer->stop_requested()) throw Interrupted("interrupted");
    Tensor summary;
    const Tensor logits = network.logits(tape, batch, &summary);
    Tensor both{tape.arena().allocate(DType::f32, logits.value.rows, outputs + hidden)};
    tape.backend().elementwise({.input = summary.value, .output = both.value.col_range(0, hidden)});
    tape.backend().elementwise({.input = logits.value, .output = both.value.col_range(hidden, outputs)});
    return both;
  };
  std::vector<float> values;
  values.reserve(rows.size() * (outputs + channels));
  std::vector<float> whole(outputs + hidden);
  for_each_batch(network, tape, rows, compute, [&](const Matrix& result, std::size_t begin, std::size_t end) {
    Index window = 0;
    for (std::size_t row = begin; row < end; window += rows.windows(row++)) {
      pool_windows(result.row_range(window, rows.windows(row)), whole);
      values.insert(values.end(), whole.begin() + hidden, whole.end());
      for (Index i = 0; i < channels; ++i) values.push_back(whole[i * hidden / channels]);
    }
    if (observer != nullptr) observer->on_scoring({static_cast<Index>(end), static_cast<Index>(rows.size())});
  });
  return values;
}

std::vector<Embedding> compute_embeddings(const model::Network& network, Tape& tape, const TokenRows& rows,
                                          Pooling pooling) {
  const Index width = network.config().hidden;
  std::vector<Embedding> embeddings;
  const auto compute = [&](const PackedBatch& batch) {
    Tensor hidden = network.hidden_states(tape, batch, /*firsts_only=*/pooling == Pooling::cls);
    if (pooling == Pooling::mean) hidden = nn::pool(tape, hidden, batch.tokens(), /*with_maximum=*/false);
    return hidden;
  };
  for_each_batch(network, tape, rows, compute, [&](const Matrix& hidden, std::size_t begin, std::size_t end) {
    Index next = 0;
    for (std::size_t row = begin; row < end; ++row) {
      const Matrix own =
          hidden.row_range(next, pooling == Pooling::none ? rows.tokens(row) : rows.windows(row));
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
