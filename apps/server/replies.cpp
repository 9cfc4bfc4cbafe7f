// Writes replies as text-embeddings-inference does. Floats are in their shortest form, as `predict` prints
// them.
#include "server/replies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "tamis/option_table.hpp"
#include "tamis/system.hpp"

namespace tamis::server {
namespace {

// A token may hold only a part of a character.
std::string dumped(const nlohmann::json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace);
}

std::vector<float> scores_of(const Prediction& row, Scores kind, const ModelInfo& model) {
  const TaskInfo& task = describe_task(model.task);
  const bool sigmoids = task.has_thresholds() || (task.probabilities && row.logits.size() == 1);
  const bool own = kind == Scores::own || (kind == Scores::softmax && task.exclusive) ||
                   (kind == Scores::sigmoid && sigmoids);
  if (own) return row.scores;
  // Where two classes share a logit, it is the second's and the first has 0.
  std::vector<float> scores(row.scores.size() - row.logits.size());
  scores.insert(scores.end(), row.logits.begin(), row.logits.end());
  if (kind == Scores::logits) return scores;
  const double top = *std::ranges::max_element(scores);
  double sum = 0;
  for (const float logit : scores) sum += std::exp((logit - top) / model.temperature);
  for (float& score : scores) {
    score = static_cast<float>(kind == Scores::sigmoid ? 1 / (1 + std::exp(-score / model.temperature))
                                                       : std::exp((score - top) / model.temperature) / sum);
  }
  return scores;
}

std::string ranked_labels(const Prediction& row, const Call& call, const ModelInfo& model) {
  const std::vector<float> scores = scores_of(row, call.scores, model);
  std::vector<int> ids(scores.size());
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::stable_sort(ids, [&](int one, int other) { return scores[one] > scores[other]; });
  if (call.top_k > 0 && call.top_k < std::ssize(ids)) ids.resize(call.top_k);
  std::vector<std::string> items;
  items.reserve(ids.size());
  for (const int id : ids) {
    // Of several labels, the scores alone do not say which passed their thresholds.
    std::string chosen = describe_task(model.task).has_thresholds() || model.abstention
                             ? fmt::format(R"(,"chosen":{})", std::ranges::count(row.labels, id) > 0)
                             : "";
    if (model.abstention) chosen += fmt::format(R"(,"abstained":{})", row.abstained);
    items.push_back(
        fmt::format(R"({{"score":{},"label":{}{}}})", scores[id], dumped(model.labels[id]), chosen));
  }
  return listed(items);
}

// As transformers' pipeline names the fields.
std::string entity_groups(const Prediction& row, const Call& call) {
  std::vector<std::string> items;
  for (const Entity& entity : row.entities) {
    if (std::ranges::count(call.ignored, entity.label) > 0) continue;
    items.push_back(fmt::format(R"({{"entity_group":{},"score":{},"word":{},"start":{},"end":{}}})",
                                dumped(entity.label), entity.score, dumped(entity.text), entity.start,
                                entity.end));
  }
  return listed(items);
}

std::string token_list(const Text& text, const Encoding& encoding, const Call& call,
                       const Tokenizer& tokenizer) {
  std::vector<std::string> items;
  for (std::size_t i = 0; i < encoding.ids.size(); ++i) {
    const auto [segment, begin, end] = encoding.offsets[i];
    const std::int32_t id = encoding.ids[i];
    if (segment != Offset::kSpecial) {
      items.push_back(fmt::format(
          R"({{"id":{},"text":{},"special":false,"start":{},"stop":{}}})", id,
          dumped((segment == 0 ? text.first : *text.second).substr(begin, end - begin)), begin, end));
    } else if (call.special_tokens) {
      items.push_back(fmt::format(R"({{"id":{},"text":{},"special":true,"start":null,"stop":null}})", id,
                                  dumped(tokenizer.token(id))));
    }
  }
  return listed(items);
}

}  // namespace

std::string listed(const std::vector<std::string>& items) {
  return fmt::format("[{}]", fmt::join(items, ","));
}

std::string json_string(const std::string& text) { return dumped(text); }

std::string answers_body(std::span<const Answer> answers, const Call& call, const ModelInfo& served) {
  ModelInfo asked;
  if (call.zero_shot) {
    asked.labels = call.zero_shot->classes;
    asked.task = call.zero_shot->task();
  }
  const ModelInfo& model = call.zero_shot ? asked : served;
  std::vector<std::string> items;
  for (const Answer& answer : answers) {
    const auto* row = std::get_if<Prediction>(&answer);
    items.push_back(row == nullptr                       ? explanation_json(std::get<Explanation>(answer))
                    : describe_task(model.task).per_word ? entity_groups(*row, call)
                                                         : ranked_labels(*row, call, model));
  }
  return call.batch ? listed(items) : items.front();
}

std::string tokens_body(const Call& call, const Tokenizer& tokenizer) {
  std::vector<std::string> items;
  std::int64_t tokens = 0;
  for (const Text& text : call.texts) {
    const Encoding encoding = std::move(tokenizer.fit(text, kMostTokens + 1).front());
    tokens += std::ssize(encoding.ids);
    if (tokens > kMostTokens)
      throw Refusal(kTooManyTokens, fmt::format("`inputs` has more than {} tokens; split it", kMostTokens));
    items.push_back(token_list(text, encoding, call, tokenizer));
  }
  return listed(items);
}

std::string decoded_body(const DecodeCall& call, const Decoder& decoder) {
  nlohmann::json texts = nlohmann::json::array();
  for (const std::vector<std::int32_t>& ids : call.ids)
    texts.push_back(decoder.decode(ids, call.special_tokens));
  return dumped(texts);
}

std::string info_body(const std::string& name, const std::string& precision, int generation,
                      const ModelInfo& model, const Settings& settings) {
  const TaskInfo& task = describe_task(model.task);
  nlohmann::json classifier{{"id2label", nlohmann::json::object()}, {"label2id", nlohmann::json::object()}};
  for (std::size_t id = 0; id < model.labels.size(); ++id) {
    classifier["id2label"][std::to_string(id)] = model.labels[id];
    classifier["label2id"][model.labels[id]] = id;
  }
  nlohmann::json kinds;
  if (!embeds(model) || !model.labels.empty() || !settings.classes.classes.empty())
    kinds["classifier"] = classifier;
  if (embeds(model)) {
    kinds["embedding"] = {{"pooling", model.embedding.pooling},
                          {"dimensions", model.embedding.width},
                          {"prompts", model.embedding.prompts}};
  }
  if (model.labels.size() == 1 && reranks(model)) kinds["reranker"] = classifier;
  nlohmann::json cascade;
  if (const std::optional<CascadeInfo>& own = model.cascade) {
    cascade = {{"margin", own->margin},
               {"metric", own->metric},
               {"budget", own->budget},
               {"handed_on", own->handed_on}};
  }
  nlohmann::json abstention;
  if (const std::optional<AbstentionInfo>& own = model.abstention)
    abstention = {
        {"accuracy", own->accuracy}, {"least_score", own->least_score}, {"most_novelty", own->most_novelty}};
  return dumped(
      {{"model_id", name},
       {"served_model_name", settings.served_model_name.empty() ? name : settings.served_model_name},
       {"generation", generation},
       {"model_sha", model.commit.empty() ? nlohmann::json() : nlohmann::json(model.commit)},
       {"model_dtype", precision == "int8"   ? "int8"
                       : precision == "bf16" ? "bfloat16"
                                             : "float32"},
       {"precision", precision},
       {"model_type", kinds},
       {"max_concurrent_requests", settings.max_concurrent_requests},
       {"max_input_length", model.head.empty() ? model.embedding.max_length : model.max_length},
       {"max_batch_tokens", settings.max_batch_tokens},
       {"max_batch_requests", nullptr},
       {"max_client_batch_size", settings.max_client_batch_size},
       {"auto_truncate", true},
       {"tokenization_workers", 1},
       {"version", version()},
       {"sha", nullptr},
       {"docker_label", nullptr},
       {"payload_limit", settings.payload_limit},
       {"max_explanations", settings.max_explanations},
       {"task", task.name},
       {"probabilities", task.probabilities},
       {"exclusive", task.exclusive},
       {"per_word", task.per_word},
       {"long_text", spelling_of(task.per_word ? LongText::windows : model.long_text)},
       {"temperature", model.temperature},
       {"thresholds", model.thresholds},
       {"text_columns", model.text_columns},
       {"cascade", cascade},
       {"abstention", abstention},
       {"zero_shot", model.zero_shot},
       {"max_classes", settings.max_classes}});
}

std::string error_body(const Refusal& refusal) {
  return dumped({{"error", refusal.what()}, {"error_type", refusal.fault.type}});
}

std::string openai_error_body(const Reply& refused) {
  const auto usual = nlohmann::json::parse(refused.body);
  return dumped({{"message", usual["error"]}, {"type", usual["error_type"]}, {"code", refused.status}});
}

}  // namespace tamis::server
