// A model for prediction: its files open and checked, and then its weights ready to run.
#pragma once

#include "infer/evaluation.hpp"
#include "model/network.hpp"
#include "tamis/model.hpp"

namespace tamis::infer {

struct OpenedModel {
  // Reads no weights.
  OpenedModel(const std::string& name, const LoadOptions& options);
  OpenedModel(model::Source opened, const LoadOptions& options);

  // Only the first call does anything.
  OpenedModel& load(Backend& backend);

  TokenRows tokenize(std::span<const Text> texts, ThreadPool& pool) const {
    return {texts, source, fit, pool};
  }
  LabelledRows labelled(const data::Dataset& rows, ThreadPool& pool, Observer* observer) const;

  // [rows, outputs]. Refuses weights that give NaN.
  std::vector<float> logits(Tape& tape, const TokenRows& rows, Observer* observer) const;
  void require_finite(std::span<const float> values) const;

  // One for each row of `all_logits`, with scores at `temperature`.
  std::vector<Prediction> decide(std::span<const float> all_logits, double temperature) const;

  model::Source source;
  text::Fit fit;
  model::Network network;
  bool loaded = false;
};

}  // namespace tamis::infer
