// What a model says of some sample texts, and how far two models differ in that.
#pragma once

#include "infer/opened_model.hpp"

namespace tamis::conversion {

struct Answers {
  std::vector<std::int32_t> ids;
  std::vector<float> hidden;  // of every token; empty where a format gives only logits
  std::vector<float> logits;  // empty for a plain encoder
};

// Of several lengths and scripts, with a pair, and with tokens from all over the vocabulary.
std::vector<Text> sample_texts(const model::Source& source);

// Loads the model's weights.
Answers answers_of(infer::OpenedModel& model, std::span<const Text> texts, Tape& tape, ThreadPool& pool);

// In one padded batch, with the tokenizer of `original`.
Answers answers_of_onnx(const fs::path& file, const infer::OpenedModel& original, std::span<const Text> texts,
                        Backend& backend);

struct Difference {
  double largest = 0;  // infinite for NaN, or with a mismatch
  double tolerance = 0;
  std::string mismatch;  // what cannot even be compared
};

Difference difference(const Answers& actual, const Answers& expected);

// What the sample texts would not show: the labels, the calibration, the older vocabulary files, and weights
// that they never touch. Empty if all these agree.
std::string unseen_difference(const infer::OpenedModel& copy, const infer::OpenedModel& original,
                              double tolerance);

}  // namespace tamis::conversion
