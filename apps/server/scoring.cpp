// The routes whose texts go through a batcher: their admission, their replies, and what is counted of them.
#include <fmt/core.h>

#include <numeric>
#include <utility>

#include "server/replies.hpp"
#include "server/service.hpp"

namespace tamis::server {

struct Service::Scoring {
  std::shared_ptr<const Served> served;
  Clock::time_point began;
  Call call;  // without its texts, once they are queued
  std::string_view method;
  Fitted fitted;
  Clock::time_point queued;

  bool explains() const { return call.kind == CallKind::explain; }

  std::string body(std::span<const Answer> answers) const {
    const ModelInfo& model = served->model.info();
    if (call.kind == CallKind::embed) return embeddings_body(answers, call);
    if (call.kind == CallKind::openai) return openai_body(answers, call, served->name, tokens());
    if (call.kind == CallKind::similarity) return similarities_body(answers, call);
    return call.kind == CallKind::rerank ? ranks_body(answers, call, model)
                                         : answers_body(answers, call, model);
  }

  int tokens() const { return std::reduce(fitted.tokens.begin(), fitted.tokens.end()); }

  // Each part of the time goes to the histograms in seconds, and to a header in whole milliseconds.
  void report_times(Clock::duration in_model, Meters& meters, Reply& reply) const {
    const auto report = [&](Histogram of_request, Histogram of_text, std::string_view header,
                            Clock::duration time) {
      const double seconds = std::chrono::duration<double>(time).count();
      meters.observe(of_request, seconds);
      meters.observe(of_text, seconds, std::ssize(fitted.tokens));
      reply.headers.emplace_back(header, std::to_string(time / std::chrono::milliseconds(1)));
    };
    const Clock::time_point now = Clock::now();
    report(Histogram::duration, Histogram::text_duration, "x-total-time", now - began);
    report(Histogram::tokenizing, Histogram::text_tokenizing, "x-tokenization-time", queued - began);
    report(Histogram::queueing, Histogram::text_queueing, "x-queue-time", now - queued - in_model);
    report(Histogram::inference, Histogram::text_inference, "x-inference-time", in_model);
    reply.headers.emplace_back(
        "server-timing",
        fmt::format("model;dur={:.3f}", std::chrono::duration<double, std::milli>(in_model).count()));
  }
};

void Service::enqueue(const Visit& visit, CallKind kind) {
  const Served& served = *visit.served;
  const bool explains = kind == CallKind::explain;
  if (explains && !served.explains)
    throw Refusal(
        kNoRoute,
        "explanations are off; --max-explanations turns them on, for a trained classifier of whole texts");
  Scoring scoring{.served = visit.served,

                  .began = Clock::now(),
                  .call = read_call(visit.request.body, kind, served.model.info(), settings_)};
  Call& call = scoring.call;
  scoring.method = call.batch ? "batch" : "single";
  meters_.count(Counter::requests, scoring.method);
  if (!explains) meters_.count(Counter::inputs, {}, std::ssize(call.texts));
  if (call.kind == CallKind::classify && !call.zero_shot && !describe_task(served.model.info().task).per_word)
    call.batch = true;
  Batcher& batcher = explains ? explanations_ : predictions_;
  const auto overloaded = [] { return Refusal(kOverloaded, "the queue is full; try again shortly"); };
  // Asked before tokenizing too, so that a refusal takes little from the requests that were admitted.
  if (!batcher.has_room(std::ssize(call.texts))) throw overloaded();
  scoring.fitted = fit_texts(call, served.tokenizer, served.model, settings_);
  scoring.queued = Clock::now();

  Job job{.texts = std::exchange(call.texts, {}),
          .tokens = scoring.fitted.tokens,
          .work = explains               ? served.work.explaining(call.explain, visit.request.abandoned)
                  : call.wants_vectors() ? served.work.embedding(call.prompt.name)
                  : call.zero_shot       ? served.work.choosing_among(*call.zero_shot)
                                         : served.work.predicting(),
          .abandoned = visit.request.abandoned};
  job.done = [this, scoring = std::move(scoring), respond = visit.respond,
              abandoned = job.abandoned](const Outcome& outcome) {
    Reply reply;
    try {
      reply = reply_to(scoring, outcome);
    } catch (...) {
      if (!scoring.explains() && !(abandoned && *abandoned)) in_doubt_ = true;
      reply = refuse_current_exception(kBackend);
    }
    respond(std::move(reply));
  };
  if (!batcher.submit(std::move(job))) throw overloaded();
}

Reply Service::reply_to(const Scoring& scoring, const Outcome& outcome) {
  if (outcome.failure) std::rethrow_exception(outcome.failure);
  const ModelInfo& model = scoring.served->model.info();
  const std::vector<int>& tokens = scoring.fitted.tokens;
  Reply reply{.body = scoring.body(outcome.answers),
              .headers = {{"x-compute-tokens", std::to_string(scoring.tokens())},
                          {"x-truncated-inputs", std::to_string(scoring.fitted.truncated)},
                          {"x-model-generation", std::to_string(scoring.served->generation)}}};
  meters_.count(Counter::successes, scoring.method);
  meters_.count(scoring.explains() ? Counter::inputs_explained : Counter::inputs_scored, {},
                std::ssize(tokens));
  meters_.count(Counter::inputs_cut, {}, scoring.fitted.truncated);
  for (const int length : tokens) meters_.observe(Histogram::input_tokens, length);
  if (scoring.explains()) return reply;
  in_doubt_ = false;
  if (!scoring.call.zero_shot && !scoring.call.wants_vectors()) count_answers(outcome.answers, model, reply);
  scoring.report_times(outcome.in_model, meters_, reply);
  return reply;
}

void Service::count_entities(std::span<const Entity> entities, const ModelInfo& model) {
  for (const Entity& entity : entities) {
    const auto first_tag = std::ranges::find_if(
        model.labels, [&](const std::string& tag) { return tag.ends_with(entity.label); });
    meters_.count(Counter::labels, settings_.api_key.empty()
                                       ? entity.label
                                       : std::to_string(first_tag - model.labels.begin()));
    meters_.observe(Histogram::confidence, entity.score);
  }
}

void Service::count_answers(std::span<const Answer> answers, const ModelInfo& model, Reply& reply) {
  std::int64_t handed_on = 0;
  std::int64_t abstained = 0;
  for (const Answer& answer : answers) {
    const auto& row = std::get<Prediction>(answer);
    if (describe_task(model.task).per_word) {
      count_entities(row.entities, model);
      continue;
    }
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

}  // namespace tamis::server
