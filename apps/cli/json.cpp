// JSON values, and the JSON form of metrics.
#include "json.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "escape.hpp"

namespace tamis::cli {
namespace {

void add_scores(std::span<const Score> scores, JsonObject& object, JsonObject& intervals) {
  for (const Score& score : scores) {
    object.emplace_back(score.name, score.value);
    if (score.interval)
      intervals.emplace_back(score.name, std::vector{score.interval->low, score.interval->high});
  }
}

JsonObject metrics_json(const Metrics& metrics, const std::optional<Coverage>& coverage = {}) {
  JsonObject object{{"rows", metrics.rows}};
  JsonObject intervals;
  add_scores(metrics.scores, object, intervals);
  if (coverage) {
    add_scores(coverage->scores, object, intervals);
    if (coverage->answered_rows == 0) object.emplace_back("accuracy_answered", JsonValue());
    object.insert(object.end(), {{"answered_rows", coverage->answered_rows},
                                 {"out_of_scope_rows", coverage->out_of_scope_rows},
                                 {"out_of_scope_answered", coverage->out_of_scope_answered}});
  }
  object.emplace_back("intervals", intervals);
  if (!metrics.positive.empty()) object.emplace_back("positive", metrics.positive);
  JsonObject classes;
  for (const ClassMetrics& one : metrics.classes) {
    JsonObject figures{
        {"support", one.support}, {"precision", one.precision}, {"recall", one.recall}, {"f1", one.f1}};
    if (!one.with_intervals.empty()) figures.push_back(scores_json(one.with_intervals).back());
    classes.emplace_back(one.label, figures);
  }
  if (!classes.empty()) object.emplace_back("classes", classes);
  if (!metrics.confusion.empty()) object.emplace_back("confusion", metrics.confusion);
  return object;
}

}  // namespace

// JSON lets the C1 controls and the line separators stand as they are; a terminal or a line reader does not.
JsonValue::JsonValue(std::string_view text)
    : text_(printable(nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/false,
                                                nlohmann::json::error_handler_t::replace))) {}

JsonValue::JsonValue(float number) : text_(std::isfinite(number) ? fmt::format("{}", number) : "null") {}

JsonValue::JsonValue(double number) : text_(nlohmann::json(number).dump()) {}

JsonValue::JsonValue(const JsonObject& fields) : text_("{") {
  for (const auto& [name, value] : fields) {
    text_.append(text_.size() > 1 ? "," : "").append(JsonValue(name).text_).append(":").append(value.text_);
  }
  text_ += '}';
}

JsonValue JsonValue::verbatim(std::string_view json) {
  JsonValue value;
  value.text_ = printable(json);
  return value;
}

JsonObject evaluation_json(const Evaluation& evaluation) {
  JsonObject object = metrics_json(evaluation.metrics, evaluation.coverage);
  object.emplace_back("truncated_rows", evaluation.truncated_rows);
  if (const auto handed_on = evaluation.handed_on_rows) {
    object.emplace_back("handed_on_rows", *handed_on);
    object.emplace_back("handed_on",
                        static_cast<double>(*handed_on) / static_cast<double>(evaluation.metrics.rows));
  }
  JsonObject groups;
  for (const GroupMetrics& group : evaluation.groups)
    groups.emplace_back(group.value, metrics_json(group.metrics));
  if (!groups.empty()) object.emplace_back("groups", groups);
  return object;
}

JsonObject scores_json(std::span<const Score> scores) {
  JsonObject object;
  JsonObject intervals;
  add_scores(scores, object, intervals);
  object.emplace_back("intervals", intervals);
  return object;
}

JsonObject abstention_json(const AbstentionInfo& abstention) {
  return {{"accuracy", abstention.accuracy},
          {"least_score", abstention.least_score},
          {"most_novelty", abstention.most_novelty},
          {"known_rows", abstention.known_rows}};
}

JsonObject cascade_json(const CascadeInfo& cascade) {
  return {{"small", cascade.small.string()}, {"large", cascade.large.string()},
          {"margin", cascade.margin},        {"metric", cascade.metric},
          {"budget", cascade.budget},        {"handed_on", cascade.handed_on}};
}

}  // namespace tamis::cli
