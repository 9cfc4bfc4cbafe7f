// A model for prediction: its files open and checked, and then its weights ready to run.
#pragma once

#include "infer/evaluation.hpp"
#include "infer/scoring.hpp"
#include "model/network.hpp"
#include "tamis/model.hpp"

namespace tamis::infer {

struct OpenedModel {
  // Reads no weights.
  OpenedModel(const std::string& name, const LoadOptions& options);
  OpenedModel(model::Source opened, const LoadOptions& options);

  // Only the first call does anything.
  OpenedModel& load(Backend& backend);

  TokenRows tokenize(const data::Texts& texts, ThreadPool& pool) const { return {texts, source, fit, pool}; }
  // The same, but as its head reads them: a tagger's covers all of a text.
  TokenRows tokenize_for_head(const data::Texts& texts, ThreadPool& pool) const {
    return {texts, source, head_fit(), pool};
  }
  text::Fit head_fit() const {
    return {fit.max_length, fit.policy, fit.max_windows, source.settings.word_rule()};
  }
  LabelledRows labelled(const data::Dataset& rows, ThreadPool& pool, Observer* observer) const;

  // [rows or words, outputs]. Refuses weights that give NaN.
  Stored<float> logits(Tape& tape, const TokenRows& rows, Observer* observer) const;
  void require_finite(const auto& values) const {
    if (!all_finite(values)) refuse_weights();
  }
  [[noreturn]] void refuse_weights() const;

  // Of one row, with scores at `temperature`.
  Prediction decide(std::span<const float> row_logits, double temperature) const;

  model::Source source;
  text::Fit fit;
  model::Network network;
  bool loaded = false;
};

}  // namespace tamis::infer
