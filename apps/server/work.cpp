// Calls the model for the batchers, and keeps the copy of it that explains.
#include "server/work.hpp"

#include <optional>
#include <utility>

#include "tamis/observer.hpp"

namespace tamis::server {
namespace {

template <class Result>
std::vector<Answer> as_answers(std::vector<Result> results) {
  return {std::make_move_iterator(results.begin()), std::make_move_iterator(results.end())};
}

std::vector<Answer> probe(const Model& model) {
  const std::vector<Text> texts{{"ready"}};
  if (!model.info().head.empty()) return as_answers(model.predict(texts));
  // Zero-shot needs none of a sentence encoder's modules.
  return as_answers(model.embed(texts, model.info().zero_shot ? Pooling::mean : Pooling::automatic));
}

bool answer_alike(const Model& one, const Model& other) {
  const Prediction first = std::get<Prediction>(probe(one).front());
  const Prediction second = std::get<Prediction>(probe(other).front());
  return one.info().labels == other.info().labels && one.info().max_length == other.info().max_length &&
         first.logits == second.logits && first.scores == second.scores;
}

class ClientWatch final : public Observer {
 public:
  explicit ClientWatch(const std::atomic<bool>* abandoned) : abandoned_(abandoned) {}
  bool stop_requested() override { return abandoned_ != nullptr && *abandoned_; }

 private:
  const std::atomic<bool>* abandoned_;
};

}  // namespace

struct Workshop::State {
  void count(const Batch& batch) {
    meters.observe(Histogram::batch_size, static_cast<double>(batch.texts.size()));
    meters.observe(Histogram::batch_tokens, static_cast<double>(batch.tokens));
  }

  std::vector<Answer> predict(const Model& with, const Batch& batch) {
    count(batch);
    return as_answers(with.predict(batch.texts));
  }

  // A client sends the same classes again and again, and a sentence encoder need read them only once.
  const Model& chooser_among(const ZeroShotOptions& classes) {
    if (!chooser || classes != asked) {
      chooser = model.with_classes(classes);
      asked = classes;
    }
    return *chooser;
  }

  // A model serves one caller at a time, and an explanation can take a minute, so a copy explains. Where the
  // folder no longer holds this model, as just before a reload, the model itself has to.
  const Model& explainer() {
    if (copy) return *copy;
    try {
      const Model loaded = Model::load(name, options);
      if (answer_alike(loaded, model)) copy = loaded;
    } catch (const std::exception&) {
      return copy.emplace(model);
    }
    return copy ? *copy : copy.emplace(model);
  }

  const Model model;
  const std::string name;
  LoadOptions options;
  Meters& meters;
  ZeroShotOptions asked;
  std::optional<Model> chooser;
  std::optional<Model> copy;
};

Workshop::Workshop(const Model& model, const std::string& name, const LoadOptions& options, Meters& meters)
    : state_(std::make_shared<State>(State{model, name, options, meters})),
      predicting_(std::make_shared<const Work>(
          [state = state_](const Batch& batch) { return state->predict(state->model, batch); })) {
  state_->options.observer = nullptr;
  state_->options.revision = model.info().commit;
  const auto add_prompt = [&](const std::string& prompt) {
    embedding_[prompt] = std::make_shared<const Work>([state = state_, prompt](const Batch& batch) {
      state->count(batch);
      return as_answers(state->model.embed(batch.texts, Pooling::automatic, {prompt}));
    });
  };
  add_prompt("");
  for (const auto& prompt : model.info().embedding.prompts) add_prompt(prompt.first);
  probe(model);  // which also leaves the memory ready for the first request
}

std::shared_ptr<const Work> Workshop::choosing_among(ZeroShotOptions classes) const {
  return std::make_shared<const Work>([state = state_, classes = std::move(classes)](const Batch& batch) {
    return state->predict(state->chooser_among(classes), batch);
  });
}

std::shared_ptr<const Work> Workshop::explaining(ExplainOptions options,
                                                 std::shared_ptr<const std::atomic<bool>> abandoned) const {
  return std::make_shared<const Work>(
      [state = state_, options = std::move(options), abandoned = std::move(abandoned)](const Batch& batch) {
        ClientWatch watch(abandoned.get());
        ExplainOptions watched = options;
        watched.observer = &watch;
        return as_answers(state->explainer().explain(batch.texts, watched));
      });
}

std::shared_ptr<const Work> Workshop::probing() const {
  return std::make_shared<const Work>([state = state_](const Batch&) { return probe(state->model); });
}

}  // namespace tamis::server
