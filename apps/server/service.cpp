// Finds a request's route, checks its key, and hands its texts to the batcher.
#include "server/service.hpp"

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <strings.h>

#include <numeric>
#include <utility>

#include "server/replies.hpp"
#include "server/work.hpp"
#include "tamis/error.hpp"
#include "tamis/system.hpp"

namespace tamis::server {
namespace {

std::string precision_of(const ModelInfo& model, const RuntimeOptions& runtime) {
  return model.int8_layers > 0 ? "int8" : describe_system(runtime).precision;
}

Settings limits_for(const ModelInfo& model, Settings settings) {
  if (model.head.empty() || model.head == "zero-shot") settings.max_explanations = 0;
  return settings;
}

std::array<unsigned char, SHA256_DIGEST_LENGTH> digest(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data());
  return bytes;
}

// Each part of a request's time goes to a histogram in seconds, and to a header in whole milliseconds.
void report_times(Clock::time_point began, Clock::time_point queued, Clock::duration in_model, Meters& meters,
                  Reply& reply) {
  const auto report = [&](Histogram histogram, std::string_view header, Clock::duration time) {
    meters.observe(histogram, std::chrono::duration<double>(time).count());
    reply.headers.emplace_back(header, std::to_string(time / std::chrono::milliseconds(1)));
  };
  const Clock::time_point now = Clock::now();
  report(Histogram::duration, "x-total-time", now - began);
  report(Histogram::tokenizing, "x-tokenization-time", queued - began);
  report(Histogram::queueing, "x-queue-time", now - queued - in_model);
  report(Histogram::inference, "x-inference-time", in_model);
  reply.headers.emplace_back(
      "server-timing",
      fmt::format("model;dur={:.3f}", std::chrono::duration<double, std::milli>(in_model).count()));
}

}  // namespace

struct Service::Route {
  std::string_view method;
  std::string_view path;
  Action action;
  bool open = false;  // it needs no key
};

Service::Service(Model model, const std::string& name, const LoadOptions& options, Settings settings)
    : settings_(limits_for(model.info(), std::move(settings))),
      model_(std::move(model)),
      tokenizer_(Tokenizer::load(name, {.revision = model_.info().commit})),
      info_(info_body(name, precision_of(model_.info(), options.runtime), model_.info(), settings_)),
      predictions_(predicting(model_, meters_),
                   {.queue = settings_.max_concurrent_requests, .tokens = settings_.max_batch_tokens}),
      explanations_(explaining(model_, name, options), {.queue = settings_.max_explanations, .tokens = 0}) {}

// `methods` gets those that the path takes.
const Service::Route* Service::find_route(const Request& request, std::string* methods) {
  static constexpr std::array kRoutes{Route{"POST", "predict", Action::predict},
                                      Route{"POST", "", Action::classify},
                                      Route{"POST", "explain", Action::explain},
                                      Route{"POST", "tokenize", Action::tokenize},
                                      Route{"GET", "info", Action::info},
                                      Route{"GET", "", Action::page, /*open=*/true},
                                      Route{"GET", "health", Action::health, /*open=*/true},
                                      Route{"GET", "metrics", Action::metrics, /*open=*/true},
                                      Route{"GET", "openapi.json", Action::openapi, /*open=*/true},
                                      Route{"GET", "api-doc/openapi.json", Action::openapi, /*open=*/true}};
  // Clients that join an address and a path leave a slash too many.
  std::string_view path = request.path;
  while (path.starts_with('/')) path.remove_prefix(1);
  if (path.ends_with('/')) path.remove_suffix(1);
  for (const Route& route : kRoutes) {
    if (route.path != path) continue;
    if (route.method == request.method || (route.method == "GET" && request.method == "HEAD")) return &route;
    if (methods != nullptr)
      methods->append(methods->empty() ? "" : ", ")
          .append(route.method == "GET" ? "GET, HEAD" : route.method);
  }
  return nullptr;
}

// Digests are compared, so the time tells nothing of the key, not even its length.
bool Service::holds_key(std::string_view authorization) const {
  constexpr std::string_view kScheme = "Bearer ";
  if (authorization.size() < kScheme.size() ||
      strncasecmp(authorization.data(), kScheme.data(), kScheme.size()) != 0) {
    return false;
  }
  return CRYPTO_memcmp(digest(authorization.substr(kScheme.size())).data(), digest(settings_.api_key).data(),
                       SHA256_DIGEST_LENGTH) == 0;
}

std::optional<Reply> Service::screen(const Request& request) {
  std::string methods;
  const Route* route = find_route(request, &methods);
  if (route == nullptr) {
    if (methods.empty()) return refuse({kNoRoute, "there is no such route; /openapi.json lists them"});
    Reply reply = request.method == "OPTIONS"
                      ? Reply{.headers = {{"access-control-allow-headers", "authorization, content-type"},
                                          {"access-control-max-age", "600"}}}
                      : refuse({kWrongMethod, "this route takes " + methods});
    reply.headers.emplace_back("allow", methods);
    return reply;
  }
  if (!route->open && !settings_.api_key.empty() && !holds_key(request.authorization)) {
    Reply reply =
        refuse({kUnauthorized, "the API key is missing or wrong; send `Authorization: Bearer KEY`"});
    reply.headers.emplace_back("www-authenticate", "Bearer");
    return reply;
  }
  if (!request.content_encoding.empty() && request.content_encoding != "identity")
    return refuse({kCompressed, "the body has a Content-Encoding; send it uncompressed"});
  return std::nullopt;
}

void Service::answer(const Request& request, const Respond& respond) {
  std::optional<Reply> reply;
  try {
    reply = perform(find_route(request)->action, request, respond);
  } catch (...) {
    reply = refuse_current_exception(kUntokenizable);
  }
  if (reply) respond(std::move(*reply));
}

// Gives nothing if the batcher will respond.
std::optional<Reply> Service::perform(Action action, const Request& request, const Respond& respond) {
  switch (action) {
    case Action::page:
      return Reply{.body = trial_page(), .type = "text/html; charset=utf-8"};
    case Action::health:
      return Reply{};
    case Action::metrics:
      return Reply{.body = meters_.render(predictions_.load(), explanations_.load()),
                   .type = "text/plain; version=0.0.4; charset=utf-8"};
    case Action::openapi:
      return Reply{.body = openapi_document()};
    case Action::info:
      return Reply{.body = info_};
    case Action::tokenize:
      return Reply{
          .body = tokens_body(read_call(request.body, CallKind::list, model_.info(), settings_), tokenizer_)};
    default:
      enqueue(action, request, respond);
      return std::nullopt;
  }
}

void Service::enqueue(Action action, const Request& request, const Respond& respond) {
  const Clock::time_point began = Clock::now();
  const bool explains = action == Action::explain;
  if (explains && settings_.max_explanations == 0)
    throw Refusal(kNoRoute,
                  "explanations are off; --max-explanations turns them on, for a trained classifier");
  const CallKind kind = explains                     ? CallKind::explain
                        : action == Action::classify ? CallKind::list
                                                     : CallKind::predict;
  Call call = read_call(request.body, kind, model_.info(), settings_);
  if (!call.zero_shot && model_.info().head.empty())
    throw Refusal(kInvalid,
                  R"(this model has no labels of its own; send "parameters": {"candidate_labels": [...]})");
  const std::string_view method = call.batch ? "batch" : "single";
  meters_.count(Counter::requests, method);
  if (!explains) meters_.count(Counter::inputs, {}, std::ssize(call.texts));
  if (explains && call.keep_end)
    throw Refusal(kInvalid, "/explain takes no `truncation_direction` but Right");
  if (action == Action::classify && !call.zero_shot) call.batch = true;
  Batcher& batcher = explains ? explanations_ : predictions_;
  const auto overloaded = [] { return Refusal(kOverloaded, "the queue is full; try again shortly"); };
  // Asked before tokenizing too, so that a refusal takes little from the requests that were admitted.
  if (!batcher.has_room(std::ssize(call.texts))) throw overloaded();
  const Fitted fitted = fit_texts(call, tokenizer_, model_.info(), settings_);

  Job job{.texts = std::exchange(call.texts, {}),
          .tokens = fitted.tokens,
          .explain = call.explain,
          .abandoned = request.abandoned,
          .zero_shot = call.zero_shot};
  job.done = [=, this, queued = Clock::now()](const Outcome& outcome) {
    Reply reply;
    try {
      if (outcome.failure) std::rethrow_exception(outcome.failure);
      reply.body = answers_body(outcome.answers, call, model_.info());
    } catch (...) {
      return respond(refuse_current_exception(kBackend));
    }
    meters_.count(Counter::successes, method);
    meters_.count(explains ? Counter::inputs_explained : Counter::inputs_scored, {},
                  std::ssize(fitted.tokens));
    meters_.count(Counter::inputs_cut, {}, fitted.truncated);
    for (const int tokens : fitted.tokens) meters_.observe(Histogram::input_tokens, tokens);
    reply.headers = {
        {"x-compute-tokens", std::to_string(std::reduce(fitted.tokens.begin(), fitted.tokens.end()))},
        {"x-truncated-inputs", std::to_string(fitted.truncated)}};
    if (!explains && !call.zero_shot) count_answers(outcome.answers, reply);
    if (!explains) report_times(began, queued, outcome.in_model, meters_, reply);
    respond(std::move(reply));
  };
  if (!batcher.submit(std::move(job))) throw overloaded();
}

void Service::count_answers(std::span<const Answer> answers, Reply& reply) {
  const ModelInfo& model = model_.info();
  std::int64_t handed_on = 0;
  std::int64_t abstained = 0;
  for (const Answer& answer : answers) {
    const auto& row = std::get<Prediction>(answer);
    handed_on += row.handed_on ? 1 : 0;
    abstained += row.abstained ? 1 : 0;
    // /metrics needs no key, so it names the labels only where /info would too.
    for (const int id : row.labels)
      meters_.count(Counter::labels, settings_.api_key.empty() ? model.labels[id] : std::to_string(id));
    if (describe_task(model.task).probabilities)
      meters_.observe(Histogram::confidence, std::ranges::max(row.scores));
    if (model.abstention) meters_.observe(Histogram::novelty, row.novelty);
  }
  meters_.count(Counter::inputs_handed_on, {}, handed_on);
  meters_.count(Counter::inputs_abstained, {}, abstained);
  if (model.cascade) reply.headers.emplace_back("x-handed-on-inputs", std::to_string(handed_on));
  if (model.abstention) reply.headers.emplace_back("x-abstained-inputs", std::to_string(abstained));
}

Reply Service::refuse_current_exception(const Fault& of_input) {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return refuse(refusal);
  } catch (const InputError& error) {
    return refuse({of_input, error.what()});
  } catch (const Interrupted&) {
    return refuse({kDropped, "the client has gone"});
  } catch (const std::exception& error) {
    return refuse({kBackend, error.what()});
  }
}

Reply Service::refuse(const Refusal& refusal) {
  meters_.count(Counter::failures, refusal.fault.reason);
  Reply reply{refusal.fault.status, error_body(refusal)};
  if (reply.status == kOverloaded.status) reply.headers.emplace_back("retry-after", "1");
  return reply;
}

void Service::share(Reply& reply, const std::string& origin) const {
  if (settings_.cors_origins.empty()) return;
  reply.headers.emplace_back("vary", "origin");
  for (const std::string& allowed : settings_.cors_origins) {
    if (allowed != "*" && allowed != origin) continue;
    reply.headers.emplace_back("access-control-allow-origin", allowed);
    reply.headers.emplace_back("access-control-expose-headers", "*");
    return;
  }
}

}  // namespace tamis::server
