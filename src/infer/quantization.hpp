// Rounds a network's dense layers to int8, smoothing each one's input as far as measurably helps.
#pragma once

#include "infer/opened_model.hpp"

namespace tamis::infer {

// So many tokens show which channels have outliers.
inline constexpr Index kSampleTokens = 2048;

// One for each of the network's dense_layers(), fitted on the first rows of `sample`. The network is loaded
// and frozen; it keeps their memory, and does not use them yet.
std::vector<Int8Weight> fit_int8_weights(model::Network& network, Tape& tape, const TokenRows& sample);

// Puts every dense layer in int8, with a few built-in sentences for the sample.
void quantize_unmeasured(OpenedModel& model, Tape& tape, ThreadPool& pool);

}  // namespace tamis::infer
