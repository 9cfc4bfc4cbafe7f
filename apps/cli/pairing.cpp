#include "pairing.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "layout.hpp"

namespace tamis::cli {

JsonObject pairing_json(const PairedEvaluation& paired, const std::string& other) {
  std::vector<JsonValue> rows;
  for (const DifferingRow& row : paired.rows) {
    JsonObject fields{{"line", row.line},
                      {"truth", row.truth},
                      {"label", row.answer},
                      {"other_label", row.other_answer},
                      {"text", row.text.first}};
    if (row.text.second) fields.emplace_back("second_text", *row.text.second);
    rows.emplace_back(fields);
  }
  return {{"model", other},
          {"metrics", evaluation_json(paired.other)},
          {"difference", scores_json(paired.differences)},
          {"differing_rows", rows}};
}

std::string pairing_text(const PairedEvaluation& paired, const std::string& model, const std::string& other) {
  constexpr std::size_t kRowsShown = 20;
  constexpr std::size_t kNameBytes = 32;
  constexpr std::size_t kTextBytes = 56;
  Grid scores{
      {"metric", shortened(model, kNameBytes), shortened(other, kNameBytes), "difference [95% interval]"}};
  for (const Score& difference : paired.differences) {
    const auto figure = [&](const Evaluation& side) {
      return fmt::format("{:.4f}", side.metrics.find(difference.name).value_or(0));
    };
    std::string cell = fmt::format("{:+.4f}", difference.value);
    if (const auto& ends = difference.interval)
      cell += fmt::format(" [{:+.4f}, {:+.4f}]", ends->low, ends->high);
    scores.push_back({difference.name, figure(paired.model), figure(paired.other), cell});
  }
  std::string text = fmt::format(
      "\nAgainst the other model; an interval that holds 0 shows no difference\n\n{}\nThey differ on {}",
      aligned(scores, 4), counted(std::ssize(paired.rows), "row"));
  if (paired.rows.empty()) return text + ".\n";
  Grid rows{{"line", "truth", scores[0][1], scores[0][2], "text"}};
  for (const DifferingRow& row : std::span(paired.rows).first(std::min(paired.rows.size(), kRowsShown))) {
    rows.push_back({std::to_string(row.line), shortened(row.truth, kNameBytes),
                    shortened(row.answer, kNameBytes), shortened(row.other_answer, kNameBytes),
                    shortened(row.text.first, kTextBytes)});
  }
  return fmt::format("{}{}\n\n{}", text, paired.rows.size() > kRowsShown ? "; --json lists them all" : "",
                     aligned(rows, rows[0].size()));
}

}  // namespace tamis::cli
