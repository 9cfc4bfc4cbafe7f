// The part of a report's data that comes from the rows: scores, curves, confusions, mistakes and examples.
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/errors.hpp"
#include "data/spelling.hpp"
#include "metrics/curves.hpp"
#include "metrics/intervals.hpp"
#include "report/page.hpp"
#include "report/report.hpp"
#include "tasks/kind.hpp"

namespace tamis::report {
namespace {

// These bound a page's size. docs/report.md lists them.
constexpr std::size_t kMostDrawnLabels = 200;
constexpr std::size_t kMostGroups = 100;
constexpr std::size_t kMostMistakes = 100;
constexpr std::size_t kMostPairs = 10;
constexpr std::size_t kMostExamples = 2400;
constexpr std::size_t kMostExamplesOfASide = 200;
constexpr std::size_t kMostScatterPoints = 2000;

// The shortest decimal that names the float, so that the page's comparisons agree with ours.
double decimal(float value) { return data::parse_number(fmt::format("{}", value)).value_or(value); }

// Hundredths, finer at the ends where scores crowd, and the model's own.
std::vector<float> slider_stops(float own) {
  std::vector<float> stops{own, 0.001F, 0.002F, 0.005F, 0.995F, 0.998F, 0.999F};
  for (int percent = 0; percent <= 100; ++percent) stops.push_back(static_cast<float>(percent) / 100);
  std::ranges::sort(stops);
  stops.erase(std::unique(stops.begin(), stops.end()), stops.end());
  return stops;
}

// Name -> [value, low, high], or [value] where there is no interval.
Json scores_json(std::span<const Score> scores) {
  Json json = Json::object();
  for (const Score& score : scores) {
    json[score.name] = score.interval ? Json::array({score.value, score.interval->low, score.interval->high})
                                      : Json::array({score.value});
  }
  return json;
}

// Of the indices below `count`, the `most` with the largest sizes, in rising order.
std::vector<std::size_t> largest(std::size_t count, std::size_t most, const auto& size_of) {
  std::vector<std::size_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  std::stable_sort(indices.begin(), indices.end(), [&](auto a, auto b) { return size_of(a) > size_of(b); });
  indices.resize(std::min(count, most));
  std::ranges::sort(indices);
  return indices;
}

Json groups_json(const std::vector<GroupMetrics>& groups) {
  Json shown = Json::array();
  const auto rows_of = [&](std::size_t group) { return groups[group].metrics.rows; };
  for (const std::size_t index : largest(groups.size(), kMostGroups, rows_of)) {
    const GroupMetrics& group = groups[index];
    shown.push_back({{"value", excerpt(group.value)},
                     {"rows", group.metrics.rows},
                     {"scores", scores_json(group.metrics.scores)}});
  }
  return shown;
}

class RowDescriber {
 public:
  RowDescriber(const text::Tokenizer& tokenizer, const model::Settings& settings, const Judged& judged)
      : tokenizer_(tokenizer),
        source_(judged.rows.source),
        metrics_(judged.evaluation.metrics),
        scored_(infer::scored_view(judged.logits, judged.rows, settings)),
        kind_(tasks::kind_of(scored_.task)),
        outcomes_(outcomes_of(scored_)),
        mistakes_(
            outcomes_.mistakes([&](auto row, auto label) { return kind_.error(outcomes_, row, label); })),
        drawn_(largest(scored_.labels.size(), kMostDrawnLabels, [&](std::size_t label) {
          return metrics_.classes.empty() ? 0 : metrics_.classes[label].support;
        })) {}

  Json describe() {
    Json json{{"wrong", mistakes_.size()}, {"mistakes", Json::array()}};
    for (const metrics::Mistake& mistake : mistakes_.view(0, std::min(mistakes_.size(), kMostMistakes)))
      json["mistakes"].push_back(mistake_json(mistake));
    for (const std::size_t label : drawn_)
      json["curves"].push_back(kind_.facts.info.probabilities ? label_curves(label) : scatter(label));
    if (kind_.facts.info.probabilities) json["reliability"] = reliability();
    if (outcomes_.exclusive) {
      for (const std::size_t truth : drawn_) {
        Json& row = json["confusion"].emplace_back();
        for (const std::size_t predicted : drawn_) row.push_back(metrics_.confusion[truth][predicted]);
      }
      json["pairs"] = confused_pairs();
    }
    json["texts"] = std::move(texts_);
    return json;
  }

 private:
  // Puts the row's text in the page, once, and returns its key there.
  std::size_t quote(std::size_t row) {
    Json& quoted = texts_[std::to_string(row)];
    if (!quoted.is_null()) return row;
    const Text text = source_.texts[row];
    quoted = {{"text", excerpt(text.tokens && text.first.empty() ? spelled(*text.tokens) : text.first)},
              {"file", source_.places[row].file},
              {"line", source_.places[row].line}};
    if (text.second) quoted["second"] = excerpt(*text.second);
    if (!source_.by.empty()) quoted["group"] = excerpt(source_.by[row]);
    return row;
  }

  std::string spelled(const Tokens& tokens) const {
    std::string text;
    for (const std::int32_t id : tokens.ids) {
      const std::string token = tokenizer_.has(id) ? tokenizer_.token(id) : std::to_string(id);
      text += token.starts_with("##") ? token.substr(2) : (text.empty() ? "" : " ") + token;
    }
    return text;
  }

  // `target` is the file's value for the label `truth`, and `score` the model's for `label`.
  Json mistake_json(const metrics::Mistake& mistake) {
    const std::size_t truth = outcomes_.exclusive ? outcomes_.truths[mistake.row][0] : mistake.label;
    return {{"row", quote(mistake.row)},
            {"label", mistake.label},
            {"score", decimal(outcomes_.score(mistake.row, mistake.label))},
            {"truth", truth},
            {"target", decimal(outcomes_.target(mistake.row, truth))}};
  }

  Json label_curves(std::size_t label) {
    std::vector<metrics::Ranked> rows = outcomes_.scored_for(label);
    metrics::sort_by_score(rows);
    const float own = scored_.thresholds.empty() ? 0.5F : scored_.thresholds[label];
    const std::vector<Score> scores = [&] {
      metrics::RankingMeans ranking(rows.size());
      ranking.add_label(rows);
      return ranking.scores();
    }();
    Json json{{"label", label}, {"threshold", decimal(own)}, {"scores", scores_json(scores)}};

    const std::vector<float> stops = slider_stops(own);
    const std::vector<metrics::Flagged> counts = metrics::flagged_above(rows, stops);
    for (std::size_t i = 0; i < stops.size(); ++i)
      json["stops"].push_back({decimal(stops[i]), counts[i].hits, counts[i].alarms});
    // Rows that all have the label, or all lack it, have no curve.
    if (!scores.empty()) {
      for (const metrics::Flagged& point : metrics::ranking_curve(rows, drawn_.size() > 30 ? 0.02 : 0.005))
        json["curve"].push_back({point.hits, point.alarms});
    }
    const std::size_t quota = std::min(kMostExamples / (2 * drawn_.size()), kMostExamplesOfASide);
    for (const bool positive : {true, false}) {
      std::vector<metrics::Ranked> side = rows;
      std::erase_if(side, [&](const metrics::Ranked& row) { return row.positive != positive; });
      Json& examples = json[positive ? "positives" : "negatives"] = Json::array();
      for (const metrics::Ranked& row : metrics::spread_by_score(side, quota))
        examples.push_back({quote(row.row), decimal(row.score)});
    }
    return json;
  }

  Json reliability() const {
    Json bins = Json::array();
    for (const metrics::ConfidenceBin& bin : outcomes_.reliability()) {
      if (bin.count == 0) continue;
      const Interval interval = metrics::share_interval(bin.truth, bin.count);
      bins.push_back({bin.confidence, bin.truth, interval.low, interval.high, bin.count});
    }
    return bins;
  }

  // Each with its most confident mistake.
  Json confused_pairs() {
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> first_rows;
    for (const metrics::Mistake& mistake : mistakes_)
      first_rows.try_emplace({outcomes_.truths[mistake.row][0], mistake.label}, mistake.row);
    const std::vector all(first_rows.begin(), first_rows.end());
    const auto count = [&](std::size_t i) {
      return metrics_.confusion[all[i].first.first][all[i].first.second];
    };
    Json pairs = Json::array();
    for (const std::size_t i : largest(all.size(), kMostPairs, count)) {
      const auto& [labels, row] = all[i];
      pairs.push_back(
          {{"truth", labels.first}, {"label", labels.second}, {"count", count(i)}, {"row", quote(row)}});
    }
    return pairs;
  }

  // Evenly spaced rows as [true, predicted], and a histogram of all rows' errors.
  Json scatter(std::size_t label) const {
    constexpr int kBins = 25;
    const std::size_t rows = scored_.rows();
    const auto truth = [&](std::size_t row) { return outcomes_.target(row, label); };
    const auto error = [&](std::size_t row) {
      return static_cast<double>(outcomes_.score(row, label)) - truth(row);
    };
    Json json{{"label", label}};
    const std::size_t points = std::min({rows, kMostScatterPoints, 10 * kMostScatterPoints / drawn_.size()});
    for (std::size_t i = 0; i < points; ++i) {
      const std::size_t row = i * rows / points;
      json["points"].push_back({decimal(truth(row)), decimal(outcomes_.score(row, label))});
    }
    double reach = 1e-9;
    for (std::size_t row = 0; row < rows; ++row) reach = std::max(reach, std::abs(error(row)));
    std::vector<std::int64_t> counts(kBins);
    for (std::size_t row = 0; row < rows; ++row)
      ++counts[std::min(static_cast<int>((error(row) / reach + 1) / 2 * kBins), kBins - 1)];
    json["errors"] = {{"reach", reach}, {"counts", counts}};
    return json;
  }

  const text::Tokenizer& tokenizer_;
  const data::Dataset& source_;
  const Metrics& metrics_;
  tasks::Scored scored_;
  const tasks::Kind& kind_;
  metrics::Outcomes outcomes_;
  Stored<metrics::Mistake> mistakes_;
  std::vector<std::size_t> drawn_;  // the labels that get curves and a place in the matrix
  Json texts_ = Json::object();
};

}  // namespace

Json evaluation_json(const text::Tokenizer& tokenizer, const model::Settings& settings,
                     const Judged& judged) {
  const Evaluation& evaluation = judged.evaluation;
  Json json = settings.is_tagger() ? entity_mistakes_json(settings, judged)
                                   : RowDescriber(tokenizer, settings, judged).describe();
  json["role"] = judged.role;
  json["count"] = evaluation.metrics.rows;
  json["truncated"] = evaluation.truncated_rows;
  json["scores"] = scores_json(evaluation.metrics.scores);
  json["by"] = judged.by;
  json["label_columns"] = judged.rows.source.label_columns;
  json["groups"] = groups_json(evaluation.groups);
  json["group_count"] = evaluation.groups.size();
  json["classes"] = Json::array();
  for (const ClassMetrics& label : evaluation.metrics.classes) {
    json["classes"].push_back({{"support", label.support},
                               {"precision", label.precision},
                               {"recall", label.recall},
                               {"f1", label.f1}});
    if (settings.is_tagger())
      json["classes"].back().update({{"type", label.label}, {"scores", scores_json(label.with_intervals)}});
  }
  for (const std::string& file : judged.rows.source.files)
    json["files"].push_back(fs::path(file).filename().string());
  return json;
}

}  // namespace tamis::report
