// The routes: who may call each, and what it answers.
#pragma once

#include <optional>

#include "server/batcher.hpp"
#include "server/call.hpp"
#include "server/message.hpp"
#include "server/metrics.hpp"
#include "server/settings.hpp"

namespace tamis::server {

// Any number of threads may call it.
class Service {
 public:
  // Tries the model, so that one that cannot answer is refused here. It was loaded by `name` and `options`.
  Service(Model model, const std::string& name, const LoadOptions& options, Settings settings);

  // The refusal of a request whose header is enough to refuse it, so that its body need not be read.
  std::optional<Reply> screen(const Request& request);

  // For a request that passed the screen. Calls `respond` once: now, or later from another thread.
  void answer(const Request& request, const Respond& respond);

  Reply refuse(const Refusal& refusal);

  // Lets a browser show the reply to a page from `origin`, if the settings allow that.
  void share(Reply& reply, const std::string& origin) const;

 private:
  enum class Action { page, health, metrics, openapi, info, tokenize, predict, classify, explain };
  struct Route;

  static const Route* find_route(const Request& request, std::string* methods = nullptr);
  bool holds_key(std::string_view authorization) const;
  std::optional<Reply> perform(Action action, const Request& request, const Respond& respond);
  void enqueue(Action action, const Request& request, const Respond& respond);
  void count_answers(std::span<const Answer> answers, Reply& reply);
  Reply refuse_current_exception(const Fault& of_input);

  const Settings settings_;
  const Model model_;
  const Tokenizer tokenizer_;
  const std::string info_;
  Meters meters_;
  // Last, since their threads use the rest.
  Batcher predictions_;
  Batcher explanations_;
};

}  // namespace tamis::server
