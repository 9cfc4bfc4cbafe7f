// A model beside the one made from it, as a table and as JSON.
#include "comparison.hpp"

#include <fmt/core.h>

#include <cmath>

#include "layout.hpp"

namespace tamis::cli {
namespace {

double rows_per_second(const Scorecard& card) {
  return static_cast<double>(card.evaluation.metrics.rows) / card.seconds;
}

}  // namespace

std::string comparison_table(const std::string& title, const Comparison& comparison, const Sides& sides) {
  const Metrics& original = comparison.original.evaluation.metrics;
  Grid grid{{"", sides.original, sides.compressed, "change"}};
  for (const Score& score : original.scores) {
    const std::optional<double> after = comparison.compressed.evaluation.metrics.find(score.name);
    if (!after) continue;
    grid.push_back({score.name, fmt::format("{:.4f}", score.value), fmt::format("{:.4f}", *after),
                    fmt::format("{:+.4f}", *after - score.value)});
  }
  const double before = rows_per_second(comparison.original);
  const double after = rows_per_second(comparison.compressed);
  grid.push_back({"rows/s", with_commas(std::llround(before)), with_commas(std::llround(after)),
                  fmt::format("{:.1f}x", after / before)});
  const std::string changes =
      comparison.agreement
          ? fmt::format("Labels agree on {:.2f}% of rows; the largest change in a probability",
                        100 * *comparison.agreement)
          : "The largest change in a value";
  std::string rows = counted(original.rows, "row");
  if (const auto handed_on = comparison.compressed.evaluation.handed_on_rows)
    rows += ", " + handed_on_words(*handed_on, original.rows);
  return fmt::format("{}: {}\n{}  {} is {:.4f}.\n\n", title, rows, aligned(grid), changes,
                     comparison.largest_change);
}

JsonObject comparison_json(const Comparison& comparison, const Sides& sides) {
  const auto side = [](const Scorecard& card) {
    JsonObject object = evaluation_json(card.evaluation);
    object.emplace_back("rows_per_second", rows_per_second(card));
    return object;
  };
  return {{sides.original, side(comparison.original)},
          {sides.compressed, side(comparison.compressed)},
          {"agreement", comparison.agreement ? JsonValue(*comparison.agreement) : JsonValue()},
          {"largest_change", comparison.largest_change}};
}

}  // namespace tamis::cli
