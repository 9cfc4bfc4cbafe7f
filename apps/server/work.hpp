// What the server's batchers can do with one loaded model. Each piece of work keeps that model alive.
#pragma once

#include <map>

#include "server/batcher.hpp"
#include "server/metrics.hpp"

namespace tamis::server {

// Any number of threads may call it. One thread is to do all of its explaining, and one all the rest.
class Workshop {
 public:
  // Tries the model, so that one that cannot answer is refused here. It was loaded by `name` and `options`.
  Workshop(const Model& model, const std::string& name, const LoadOptions& options, Meters& meters);

  // The same for every caller, so their texts share batches.
  std::shared_ptr<const Work> predicting() const { return predicting_; }

  // Likewise, for each of the model's prompts by its name, and for the empty name.
  std::shared_ptr<const Work> embedding(const std::string& prompt) const { return embedding_.at(prompt); }

  std::shared_ptr<const Work> choosing_among(ZeroShotOptions classes) const;

  // Stops, within a text, once `abandoned` is set.
  std::shared_ptr<const Work> explaining(ExplainOptions options,
                                         std::shared_ptr<const std::atomic<bool>> abandoned) const;

  // Answers a text of its own, whatever the model's head, and is not counted.
  std::shared_ptr<const Work> probing() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
  std::shared_ptr<const Work> predicting_;
  std::map<std::string, std::shared_ptr<const Work>> embedding_;
};

}  // namespace tamis::server
