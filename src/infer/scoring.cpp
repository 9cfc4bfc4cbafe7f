#include "infer/scoring.hpp"

#include <algorithm>
#include <cmath>

#include <array>
#include "backend/transfer.hpp"
#include "base/errors.hpp"

namespace tamis::infer {
namespace {

// For successive runs of rows, calls read(the result of compute(batch), begin, end).
template <class Compute, class Read>
void for_each_batch(const model::Network& network, Tape& tape, const TokenRows& rows, Observer* observer,
                    const Compute& compute, const Read& read) {
  PackedBatch batch;
  ResultPipeline results(tape.backend());
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    if (observer != nullptr && observer->stop_requested()) throw Interrupted("interrupted");
    end = rows.end_of_batch(begin, tape.backend().traits().scoring_tokens);
    batch.clear();
    for (std::size_t row = begin; row < end; ++row) rows.add_to(batch, row);
    network.round_out(batch);
    tape.begin(/*training=*/false);
    results.push(compute(batch).value, [&, begin, end](const Matrix& result) {
      read(result, begin, end);
      if (observer != nullptr)
        observer->on_scoring({static_cast<Index>(end), static_cast<Index>(rows.size())});
    });
  }
  results.flush();
}

// Calls `read` with each row's share of what compute(batch) gives: see TokenRows::read_logits.
template <class Compute, class Read>
void for_each_row(const model::Network& network, Tape& tape, const TokenRows& rows, Observer* observer,
                  const Compute& compute, const Read& read) {
  std::vector<float> own;
  for_each_batch(network, tape, rows, observer, compute,
                 [&](const Matrix& result, std::size_t begin, std::size_t end) {
                   Index first = 0;
                   for (std::size_t row = begin; row < end; first += rows.output_rows(row++)) {
                     rows.read_logits(row, result.row_range(first, rows.output_rows(row)), own);
                     read(std::span<const float>(own));
                   }
                 });
}

}  // namespace

Stored<float> compute_logits(const model::Network& network, Tape& tape, const TokenRows& rows,
                             Observer* observer) {
  Stored<float> logits;
  logits.reserve(rows.size() * network.outputs());
  for_each_row(
      network, tape, rows.by_window(), observer,
      [&](const PackedBatch& batch) { return network.logits(tape, batch); },
      [&](std::span<const float> row) { logits.append(row); });
  return logits;
}

std::vector<float> compute_token_logits(const model::Network& network, Tape& tape, const TokenRows& rows) {
  std::vector<float> logits;
  for_each_batch(
      network, tape, rows, nullptr, [&](const PackedBatch& batch) { return network.logits(tape, batch); },
      [&](const Matrix& result, std::size_t begin, std::size_t end) {
        Index tokens = 0;
        for (std::size_t row = begin; row < end; ++row) tokens += rows.tokens(row);
        logits.insert(logits.end(), result.floats(), result.floats(tokens));
      });
  return logits;
}

void read_out(const model::Network& network, Tape& tape, const TokenRows& rows, Observer* observer,
              const std::function<void(const Readout&)>& read) {
  const Index hidden = network.config().hidden;
  const auto compute = [&](const PackedBatch& batch) {
    std::array<Tensor, 3> parts;
    parts[2] =
        network.logits(tape, batch, &parts[0], &parts[1]);  // NOLINT(readability-container-data-pointer)
    Tensor all{tape.arena().allocate(DType::f32, parts[2].value.rows, 2 * hidden + network.outputs())};
    for (Index first = 0; const Tensor& part : parts) {
      tape.backend().elementwise(
          {.input = part.value, .output = all.value.col_range(first, part.value.cols)});
      first += hidden;
    }
    return all;
  };
  for_each_row(network, tape, rows, observer, compute, [&](std::span<const float> row) {
    read({row.first(hidden), row.subspan(hidden, hidden), row.subspan(2 * hidden)});
  });
}

Stored<float> compute_logits_and_summaries(const model::Network& network, Tape& tape, const TokenRows& rows,
                                           Index channels, Observer* observer) {
  Stored<float> values;
  values.reserve(rows.size() * (network.outputs() + channels));
  read_out(network, tape, rows, observer, [&](const Readout& row) {
    values.append(row.logits);
    for (Index i = 0; i < channels; ++i) values.push_back(row.summary[i * row.summary.size() / channels]);
  });
  return values;
}

std::vector<Embedding> compute_embeddings(const model::Network& network, Tape& tape, const TokenRows& rows,
                                          Pooling pooling, Observer* observer) {
  const Index width = network.config().hidden;
  std::vector<Embedding> embeddings;
  const auto compute = [&](const PackedBatch& batch) {
    Tensor hidden = network.hidden_states(tape, batch, /*firsts_only=*/pooling == Pooling::cls);
    if (pooling == Pooling::mean) hidden = nn::pool(tape, hidden, batch.tokens(), /*with_maximum=*/false);
    return hidden;
  };
  for_each_batch(
      network, tape, rows, observer, compute, [&](const Matrix& hidden, std::size_t begin, std::size_t end) {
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

Vectors sentence_vectors(const model::Network& network, Tape& tape, const TokenRows& rows,
                         Observer* observer) {
  Vectors vectors{network.config().hidden};
  for (const Embedding& row : compute_embeddings(network, tape, rows, Pooling::mean, observer))
    vectors.append(row.values);
  vectors.normalize();
  return vectors;
}

}  // namespace tamis::infer
