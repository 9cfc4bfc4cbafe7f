// Runs a network over many rows, batch by batch, with the tape off.
#pragma once

#include <vector>

#include <algorithm>
#include <cmath>
#include "infer/token_rows.hpp"
#include "model/network.hpp"
#include "tamis/model.hpp"
#include "tamis/observer.hpp"
#include "vectors/vectors.hpp"

namespace tamis::infer {

// [rows or words, outputs]. The observer hears of the progress, and may stop it.
Stored<float> compute_logits(const model::Network& network, Tape& tape, const TokenRows& rows,
                             Observer* observer = nullptr);

// [tokens, outputs], of a tagger.
std::vector<float> compute_token_logits(const model::Network& network, Tape& tape, const TokenRows& rows);

// One row's way through a classifier.
struct Readout {
  std::span<const float> summary;     // see Network::hidden_states
  std::span<const float> head_input;  // see Network::logits
  std::span<const float> logits;
};

// Calls `read` for each row, in order.
void read_out(const model::Network& network, Tape& tape, const TokenRows& rows, Observer* observer,
              const std::function<void(const Readout&)>& read);

// [rows, outputs + channels]: each row's logits, and then so many evenly spaced channels of its summary.
Stored<float> compute_logits_and_summaries(const model::Network& network, Tape& tape, const TokenRows& rows,
                                           Index channels, Observer* observer);

// A row of several windows gives the mean over them, or with Pooling::none their tokens one after another.
std::vector<Embedding> compute_embeddings(const model::Network& network, Tape& tape, const TokenRows& rows,
                                          Pooling pooling, Observer* observer = nullptr);

// Each row's mean last hidden state, of length 1.
Vectors sentence_vectors(const model::Network& network, Tape& tape, const TokenRows& rows,
                         Observer* observer);

bool all_finite(const auto& values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

}  // namespace tamis::infer
