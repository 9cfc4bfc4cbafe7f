// Runs a network over many rows, batch by batch, with the tape off.
#pragma once

#include <vector>

#include "infer/token_rows.hpp"
#include "model/network.hpp"
#include "tamis/model.hpp"
#include "tamis/observer.hpp"

namespace tamis::infer {

// [rows, outputs]. The observer hears of the progress, and may stop it.
std::vector<float> compute_logits(const model::Network& network, Tape& tape, const TokenRows& rows,
                                  Observer* observer = nullptr);

// [rows, outputs + channels]: each row's logits, and then so many evenly spaced channels of its summary.
std::vector<float> compute_logits_and_summaries(const model::Network& network, Tape& tape,
                                                const TokenRows& rows, Index channels, Observer* observer);

// A row of several windows gives the mean over them, or with Pooling::none their tokens one after another.
std::vector<Embedding> compute_embeddings(const model::Network& network, Tape& tape, const TokenRows& rows,
                                          Pooling pooling);

bool all_finite(std::span<const float> values);

}  // namespace tamis::infer
