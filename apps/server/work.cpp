// Calls the model for the batchers, and keeps the copy of it that explains.
#include "server/work.hpp"

#include <unistd.h>

#include <optional>
#include <tuple>
#include <utility>

#include "tamis/error.hpp"
#include "tamis/observer.hpp"

namespace tamis::server {
namespace {

template <class Result>
std::vector<Answer> as_answers(std::vector<Result> results) {
  return {std::make_move_iterator(results.begin()), std::make_move_iterator(results.end())};
}

// Tells one model from another.
std::pair<std::vector<std::string>, std::vector<float>> signature(const Model& model) {
  const Prediction probe = model.predict(std::vector<Text>{{"ready"}}).front();
  std::vector<float> values = probe.logits;
  values.insert(values.end(), probe.scores.begin(), probe.scores.end());
  return {model.info().labels, values};
}

class ClientWatch final : public Observer {
 public:
  explicit ClientWatch(const Job& job) : job_(job) {}
  bool stop_requested() override { return job_.is_abandoned(); }

 private:
  const Job& job_;
};

}  // namespace

Work predicting(const Model& model, Meters& meters) {
  // A model that cannot answer is refused here, and the first request finds the memory ready.
  signature(model.info().zero_shot && model.info().head.empty() ? model.with_classes({{"ready"}}) : model);
  // A client sends the same classes again and again, and a sentence encoder need read them only once.
  return [model, &meters, asked = ZeroShotOptions(), chooser = model](const Batch& batch) mutable {
    meters.observe(Histogram::batch_size, static_cast<double>(batch.texts.size()));
    meters.observe(Histogram::batch_tokens, static_cast<double>(batch.tokens));
    const auto& own = batch.first.zero_shot;
    if (own && *own != asked) {
      chooser = model.with_classes(*own);
      asked = *own;
    }
    return as_answers((own ? chooser : model).predict(batch.texts));
  };
}

Work explaining(const Model& served, const std::string& name, LoadOptions options) {
  options.observer = nullptr;
  options.revision = served.info().commit;
  return [=, copy = std::optional<Model>(), lowered = false](const Batch& batch) mutable {
    // On Linux this lowers the calling thread alone, and the threads that it goes on to start.
    if (!std::exchange(lowered, true)) std::ignore = nice(10);
    if (!copy) {
      const Model loaded = Model::load(name, options);
      if (signature(loaded) != signature(served))
        throw Error(
            "the model's files have changed since the server started; restart it to get explanations");
      copy = loaded;
    }
    ClientWatch watch(batch.first);
    ExplainOptions asked = batch.first.explain;
    asked.observer = &watch;
    return as_answers(copy->explain(batch.texts, asked));
  };
}

}  // namespace tamis::server
