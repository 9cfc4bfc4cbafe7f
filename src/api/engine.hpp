// What lies behind a Model: the loaded weights, which its copies share, and the question that they answer.
#pragma once

#include <mutex>

#include "api/runtime.hpp"
#include "infer/cascade.hpp"
#include "infer/embedder.hpp"
#include "infer/novelty.hpp"
#include "infer/verdicts.hpp"
#include "infer/zero_shot.hpp"

namespace tamis {
namespace api {

// One model, or a cascade's two.
class Members {
 public:
  Members(const std::string& name, const LoadOptions& options);

  // The one whose labels and settings count.
  infer::OpenedModel& main() { return cascade ? cascade->large() : single_.value(); }

  ModelInfo info();

  // `result` ends the sentence "its two models have different ...".
  infer::OpenedModel& only(const char* result);

  // Null unless it is a SetFit model.
  const model::Settings* setfit() const {
    return embedder && embedder->setfit() ? &embedder->setfit()->settings : nullptr;
  }

  std::optional<infer::Cascade> cascade;
  std::optional<infer::Embedder> embedder;  // unless it is a cascade

 private:
  std::string name_;
  std::optional<infer::OpenedModel> single_;
};

struct Engine {
  Engine(const std::string& name, const LoadOptions& options);

  // The caller of these two has the turn.
  infer::Outputs answer(const data::Texts& texts, Observer* observer);
  infer::OpenedModel& answering(const Text& text);

  Runtime runtime;
  Members members;
  infer::OpenedModel& model;
  // One call keeps every core busy, so callers take turns with one set of activations.
  std::mutex turn;
  Tape tape;
  Tape explaining;

 private:
  void load(infer::OpenedModel& opened, const LoadOptions& options);

  std::optional<infer::Novelty> novelty_;
};

}  // namespace api

struct Model::State {
  std::shared_ptr<api::Engine> engine;
  ModelInfo info;
  std::optional<infer::ZeroShot> zero_shot;

  const model::Settings& settings() const {
    if (zero_shot) return zero_shot->settings();
    const model::Settings* setfit = engine->members.setfit();
    return setfit != nullptr ? *setfit : engine->model.source.settings;
  }

  // The caller of these two has the turn.
  infer::Outputs answer(const data::Texts& texts, Observer* observer) const {
    return zero_shot ? zero_shot->answer(engine->tape, texts, engine->runtime.pool, observer)
                     : engine->answer(texts, observer);
  }
  std::vector<Prediction> predict(std::span<const Text> texts) const;

  infer::Judgement judge(const data::Dataset& rows, Observer* observer) const;
};

}  // namespace tamis
