// The table of routes, and those that need no place in a queue.
#include <array>

#include "server/replies.hpp"
#include "server/service.hpp"

namespace tamis::server {

std::span<const Service::Route> Service::routes() {
  constexpr bool kOpen = true;
  static constexpr std::array kRoutes{Route{"POST", "predict", &Service::on_texts<CallKind::predict>},
                                      Route{"POST", "invocations", &Service::on_texts<CallKind::invoke>},
                                      Route{"POST", "embed", &Service::on_texts<CallKind::embed>},
                                      Route{"POST", "v1/embeddings", &Service::on_texts<CallKind::openai>},
                                      Route{"POST", "embeddings", &Service::on_texts<CallKind::openai>},
                                      Route{"POST", "similarity", &Service::on_texts<CallKind::similarity>},
                                      Route{"POST", "rerank", &Service::on_texts<CallKind::rerank>},
                                      Route{"POST", "", &Service::on_texts<CallKind::classify>},
                                      Route{"POST", "explain", &Service::on_texts<CallKind::explain>},
                                      Route{"POST", "tokenize", &Service::on_tokenize},
                                      Route{"POST", "decode", &Service::on_decode},
                                      Route{"POST", "reload", &Service::on_reload},
                                      Route{"GET", "info", &Service::on_info},
                                      Route{"GET", "", &Service::on_page, kOpen},
                                      Route{"GET", "health", &Service::on_health, kOpen},
                                      Route{"GET", "ping", &Service::on_health, kOpen},
                                      Route{"GET", "metrics", &Service::on_metrics, kOpen},
                                      Route{"GET", "openapi.json", &Service::on_openapi, kOpen},
                                      Route{"GET", "api-doc/openapi.json", &Service::on_openapi, kOpen}};
  return kRoutes;
}

void Service::on_page(const Visit& visit) {
  visit.respond({.body = trial_page(), .type = "text/html; charset=utf-8"});
}

void Service::on_openapi(const Visit& visit) { visit.respond({.body = openapi_document()}); }

void Service::on_metrics(const Visit& visit) {
  visit.respond({.body = meters_.render(predictions_.load(), explanations_.load()),
                 .type = "text/plain; version=0.0.4; charset=utf-8"});
}

void Service::on_info(const Visit& visit) { visit.respond({.body = visit.served->info}); }

// It needs no key, so it names no file.
void Service::on_health(const Visit& visit) {
  try {
    visit.served->model.check_files();
  } catch (const std::exception&) {
    throw Refusal(kUnhealthy, "the model's files have changed under it; POST /reload or SIGHUP loads them");
  }
  if (!in_doubt_) return visit.respond({});
  // A failure may be one text's, or the device's. An unhealthy server is sent no more texts that would tell.
  const auto failing = [] {
    return Refusal(kUnhealthy, "the model fails to answer; /predict gives the cause");
  };
  const auto done = [this, failing, respond = visit.respond](const Outcome& outcome) {
    in_doubt_ = outcome.failure != nullptr;
    respond(outcome.failure ? refuse(failing()) : Reply{});
  };
  if (!predictions_.submit(
          {.texts = {Text()}, .tokens = {0}, .work = visit.served->work.probing(), .done = done}))
    throw failing();
}

void Service::on_reload(const Visit& visit) {
  // A browser lets any page send a POST, and only hides the reply.
  if (!visit.request.origin.empty()) throw Refusal(kForbidden, "a web page may not reload the model");
  if (visit.request.body.find_first_not_of("{} \t\r\n") != std::string::npos)
    throw Refusal(kInvalid, "/reload takes no fields: it loads the model that the server was started with");
  models_.reload([this, respond = visit.respond](const Served* loaded, const std::string& failure) {
    respond(loaded != nullptr ? Reply{.body = loaded->info} : refuse({kNotReloaded, failure}));
  });
}

void Service::reload() {
  models_.reload([](const Served*, const std::string&) {});
}

void Service::on_tokenize(const Visit& visit) {
  const Call call = read_call(visit.request.body, CallKind::tokenize, visit.served->model.info(), settings_);
  visit.respond({.body = tokens_body(call, visit.served->tokenizer)});
}

void Service::on_decode(const Visit& visit) {
  visit.respond(
      {.body = decoded_body(read_decode_call(visit.request.body, settings_), visit.served->decoder)});
}

}  // namespace tamis::server
