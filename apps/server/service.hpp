// The routes: who may call each, and what it answers.
#pragma once

#include <optional>

#include "server/batcher.hpp"
#include "server/call.hpp"
#include "server/fitting.hpp"
#include "server/message.hpp"
#include "server/metrics.hpp"
#include "server/reloader.hpp"
#include "server/settings.hpp"

namespace tamis::server {

// Any number of threads may call it.
class Service {
 public:
  // Loads the model, and refuses one that cannot answer.
  Service(Origin origin, Settings settings);

  // The refusal of a request whose header is enough to refuse it, so that its body need not be read.
  std::optional<Reply> screen(const Request& request);

  // For a request that passed the screen. Calls `respond` once: now, or later from another thread.
  void answer(const Request& request, const Respond& respond);

  Reply refuse(const Refusal& refusal);

  // Lets a browser show the reply to a page from `origin`, if the settings allow that.
  void share(Reply& reply, const std::string& origin) const;

  // What POST /reload does, with nobody to reply to. It returns at once.
  void reload();

 private:
  struct Visit {
    const Request& request;
    const Respond& respond;
    std::shared_ptr<const Served> served;  // all of the reply comes from this one
  };
  // A handler throws Refusal, or sees to it that the visit gets its one reply.
  using Handler = void (Service::*)(const Visit&);
  struct Route {
    std::string_view method;
    std::string_view path;
    Handler handler;
    bool open = false;  // it needs no key
  };
  struct Scoring;

  // In service.cpp.
  static const Route* find_route(const Request& request, std::string* methods = nullptr);
  bool holds_key(std::string_view authorization) const;
  Reply refuse_current_exception(const Fault& of_input);

  // In routes.cpp.
  static std::span<const Route> routes();
  void on_page(const Visit& visit);
  void on_openapi(const Visit& visit);
  void on_metrics(const Visit& visit);
  void on_info(const Visit& visit);
  void on_health(const Visit& visit);
  void on_reload(const Visit& visit);
  void on_tokenize(const Visit& visit);
  void on_decode(const Visit& visit);
  template <CallKind kKind>
  void on_texts(const Visit& visit) {
    enqueue(visit, kKind);
  }

  // In scoring.cpp.
  void enqueue(const Visit& visit, CallKind kind);
  Reply reply_to(const Scoring& scoring, const Outcome& outcome);
  void count_answers(std::span<const Answer> answers, const ModelInfo& model, Reply& reply);
  void count_entities(std::span<const Entity> entities, const ModelInfo& model);

  const Settings settings_;
  Meters meters_;
  std::atomic<bool> in_doubt_ = false;  // the model has failed, and has answered nothing since
  // Last, since their threads use the rest.
  Reloader models_;
  Batcher predictions_;
  Batcher explanations_;
};

}  // namespace tamis::server
