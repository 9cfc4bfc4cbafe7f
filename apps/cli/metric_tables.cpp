// Lays metrics out as tables.
#include "metric_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "escape.hpp"
#include "layout.hpp"

namespace tamis::cli {
namespace {

constexpr std::size_t kLargestConfusion = 10;
constexpr std::size_t kNameBytes = 60;

// Whether a score is shown where there is no room for all.
bool is_headline(std::string_view name, const Metrics& metrics) {
  constexpr std::array<std::string_view, 6> kHeadlines{"loss", "accuracy", "f1",
                                                       "auc",  "pearson",  "spearman"};
  const bool labels_overlap = !metrics.classes.empty() && metrics.confusion.empty();
  return std::find(kHeadlines.begin(), kHeadlines.end(), name) != kHeadlines.end() ||
         (labels_overlap && name == "average_precision");
}

std::string figure(double value) { return fmt::format("{:.4f}", value); }

std::string with_interval(const Metrics& metrics, std::string_view name) {
  return score_cell(metrics.scores, name);
}

std::string coverage_table(const Coverage& coverage) {
  std::string heading =
      fmt::format("It answers {} of {}", with_commas(coverage.answered_rows), counted(coverage.rows, "row"));
  if (coverage.out_of_scope_rows > 0) {
    heading +=
        fmt::format(", and {} of the {} that are out of scope", with_commas(coverage.out_of_scope_answered),
                    with_commas(coverage.out_of_scope_rows));
  }
  Grid grid;
  for (const Score& score : coverage.scores)
    grid.push_back({score.name, score_cell(coverage.scores, score.name)});
  return heading + ". The tables above take every row in scope as answered.\n\n" + aligned(grid, 2);
}

std::string score_table(const MetricReport& report) {
  const Metrics& metrics = report.evaluation.metrics;
  Grid grid{{"metric", "value [95% interval]"}};
  if (report.before != nullptr) grid[0] = {"metric", "before [95% interval]", "after [95% interval]"};
  for (const Score& score : metrics.scores) {
    auto& row = grid.emplace_back(1, score.name);
    if (report.before != nullptr) row.push_back(with_interval(report.before->metrics, score.name));
    row.push_back(with_interval(metrics, score.name));
  }
  return aligned(grid, 3);
}

std::string group_table(const MetricReport& report) {
  std::vector<std::string> names;
  for (const Score& score : report.evaluation.metrics.scores) {
    if (is_headline(score.name, report.evaluation.metrics)) names.push_back(score.name);
  }
  Grid grid{{report.by, "rows"}};
  if (report.before != nullptr) grid[0].emplace_back();
  grid[0].insert(grid[0].end(), names.begin(), names.end());

  const auto add_row = [&](std::vector<std::string> row, const Metrics& metrics) {
    for (const std::string& name : names) row.push_back(with_interval(metrics, name));
    grid.push_back(std::move(row));
  };
  const auto add_group = [&](const std::string& value, const Metrics& after, const Metrics* before) {
    if (before == nullptr) return add_row({value, with_commas(after.rows)}, after);
    add_row({value, with_commas(after.rows), "before"}, *before);
    add_row({"", "", "after"}, after);
  };
  const auto& groups = report.evaluation.groups;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    add_group(groups[i].value.empty() ? "(empty)" : shortened(groups[i].value, kNameBytes), groups[i].metrics,
              report.before != nullptr ? &report.before->groups.at(i).metrics : nullptr);
  }
  add_group("(all)", report.evaluation.metrics, report.before != nullptr ? &report.before->metrics : nullptr);
  return aligned(grid, grid[0].size());
}

std::string class_table(const Metrics& metrics) {
  Grid grid{{"label", "rows", "precision", "recall", "f1"}};
  for (const ClassMetrics& one : metrics.classes) {
    grid.push_back({shortened(one.label, kNameBytes), with_commas(one.support), figure(one.precision),
                    figure(one.recall), figure(one.f1)});
  }
  return aligned(grid);
}

std::string type_table(const Metrics& metrics) {
  Grid grid{{"type", "entities", "precision", "recall", "f1"}};
  for (const ClassMetrics& one : metrics.classes) {
    auto& row = grid.emplace_back(std::vector{shortened(one.label, kNameBytes), with_commas(one.support)});
    for (const Score& score : one.with_intervals) row.push_back(score_cell(one.with_intervals, score.name));
  }
  return aligned(grid);
}

std::string confusion_table(const Metrics& metrics) {
  Grid grid{{"true \\ predicted"}};
  for (std::size_t i = 0; i < metrics.confusion.size(); ++i) {
    const std::string label = shortened(metrics.classes.at(i).label, kNameBytes / 3);
    grid[0].push_back(label);
    auto& row = grid.emplace_back(1, label);
    for (const std::int64_t count : metrics.confusion[i]) row.push_back(with_commas(count));
  }
  return aligned(grid);
}

}  // namespace

std::string score_cell(std::span<const Score> scores, std::string_view name) {
  for (const Score& score : scores) {
    if (score.name != name) continue;
    if (!score.interval) return figure(score.value);
    return fmt::format("{:.4f} [{:.3f}, {:.3f}]", score.value, score.interval->low, score.interval->high);
  }
  return "-";
}

std::string abstention_words(const AbstentionInfo& abstention) {
  std::string words = fmt::format("abstains for an accuracy of {:g}", abstention.accuracy);
  if (abstention.least_score > 0)
    words += fmt::format(", at a score of {:.4g} or less", abstention.least_score);
  if (abstention.known_rows > 0)
    words += fmt::format(", {}at a novelty above {:.3g}", abstention.least_score > 0 ? "and " : "",
                         abstention.most_novelty);
  return words;
}

std::string metric_tables(const MetricReport& report) {
  const Metrics& metrics = report.evaluation.metrics;
  std::string heading = fmt::format("{}: {}", report.title, counted(metrics.rows, "row"));
  if (report.evaluation.truncated_rows > 0) {
    heading += fmt::format(", {} cut to the length limit", with_commas(report.evaluation.truncated_rows));
  }
  if (const auto handed_on = report.evaluation.handed_on_rows)
    heading += ", " + handed_on_words(*handed_on, metrics.rows);
  if (!metrics.positive.empty()) heading += fmt::format("; the positive label is \"{}\"", metrics.positive);

  std::string text = printable(heading) + "\n\n" + score_table(report);
  if (!report.evaluation.groups.empty()) text.append("\n").append(group_table(report));
  if (!metrics.classes.empty())
    text.append("\n").append(metrics.classes[0].with_intervals.empty() ? class_table(metrics)
                                                                       : type_table(metrics));
  if (!metrics.confusion.empty() && metrics.confusion.size() <= kLargestConfusion) {
    text.append("\n").append(confusion_table(metrics));
  }
  if (report.evaluation.coverage) text.append("\n").append(coverage_table(*report.evaluation.coverage));
  return text;
}

std::string metric_line(const Metrics& metrics, std::string_view also) {
  std::string line;
  for (const Score& score : metrics.scores) {
    if (score.name != also && !is_headline(score.name, metrics)) continue;
    line += fmt::format("{}{} {:.4f}", line.empty() ? "" : "  ", score.name, score.value);
  }
  return line;
}

}  // namespace tamis::cli
