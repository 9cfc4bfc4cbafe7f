// tamis explain: the words that drove each row's score, on a terminal, as JSON or as a page.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "command.hpp"
#include "escape.hpp"
#include "layout.hpp"
#include "rows.hpp"
#include "tamis/error.hpp"
#include "tamis/model.hpp"

namespace tamis::cli {
namespace {

// Black on a blue or an orange of the 256 colours, which reads on a light terminal and on a dark one.
std::string tinted(const std::string& word, double share) {
  constexpr std::array kToward{195, 153, 111, 69};
  constexpr std::array kAgainst{230, 223, 215, 208};
  if (std::abs(share) < 0.1) return word;
  const auto level = std::min<std::size_t>(3, static_cast<std::size_t>(std::abs(share) * 4));
  return fmt::format("\x1b[38;5;16;48;5;{}m{}\x1b[0m", (share > 0 ? kToward : kAgainst)[level], word);
}

// Each text on a line, then its strongest words.
std::string picture_of(const nlohmann::json& explanation, bool colour) {
  constexpr std::size_t kStrongest = 6;
  std::vector<nlohmann::json> words = explanation.at("words");
  const auto size_of = [](const nlohmann::json& word) { return std::abs(word.value("attribution", 0.0)); };
  std::ranges::stable_sort(words, std::greater(), size_of);
  words.resize(std::min(words.size(), kStrongest));
  const double full = std::max(words.empty() ? 0 : size_of(words.front()), 0.02);

  std::string lines;
  for (const nlohmann::json& parts : explanation.at("parts")) {
    lines += "  ";
    for (const nlohmann::json& part : parts)
      lines += tinted(printable(part.value("text", "")), colour ? part.value("attribution", 0.0) / full : 0);
    lines += '\n';
  }
  for (const nlohmann::json& word : words)
    lines += fmt::format("  {:+.3f} {}", word.value("attribution", 0.0),
                         printable(shortened(word.value("text", ""), 40)));
  return lines + "\n\n";
}

std::vector<TypedColumn> explained_columns() {
  const TypedColumn attribution{"attribution", CellType::float64};
  const auto placed = [&](const char* name, const char* spelling) {
    return TypedColumn{.name = name,
                       .lists = 1,
                       .fields = {{spelling},
                                  attribution,
                                  {"segment", CellType::int32},
                                  {"start", CellType::int64},
                                  {"stop", CellType::int64}}};
  };
  return {{"label"},
          {"score", CellType::float64},
          {"baseline_score", CellType::float64},
          {"gap", CellType::float64},
          {"gap_is_large", CellType::boolean},
          {"steps", CellType::int32},
          {"logits", CellType::boolean},
          placed("words", "text"),
          placed("tokens", "token"),
          {.name = "parts", .lists = 2, .fields = {{"text"}, attribution}}};
}

RowResult explained_row(const Explanation& explanation, const RowStream& stream,
                        std::span<const TypedColumn> columns) {
  RowResult result{.truncated = explanation.truncated};
  const auto object = nlohmann::json::parse(explanation_json(explanation));
  for (const auto& [name, value] : object.items()) {
    if (name != "truncated") result.fields.emplace_back(name, JsonValue::verbatim(value.dump()));
  }
  for (const TypedColumn& column : columns) {
    const nlohmann::json& value = object.at(column.name);
    result.cells.push_back(value.is_string() ? value.get<std::string>() : value.dump());
  }
  result.summary =
      fmt::format("{} {:.4f}  (baseline {:.4f}, gap {:+.4f} in {} steps)", explanation.label,
                  explanation.score, explanation.baseline_score, explanation.gap, explanation.steps);
  const bool colour =
      stream.is_terminal() && std::getenv("NO_COLOR") == nullptr;  // NOLINT(concurrency-mt-unsafe)
  result.picture = picture_of(object, colour);
  return result;
}

}  // namespace

void explain_command(const Parser& parse, Console& console) {
  RowSettings rows{.load = {.observer = &console}};
  ExplainOptions options;
  const Usage usage{.examples =
                        "  echo 'A joy from start to finish.' | tamis explain my-model\n"
                        "  tamis explain my-model comments.csv --target toxic --out why.html",
                    .groups = row_flags(rows, group_of(options).options, ".html, .jsonl or .parquet")};
  if (!parse(usage)) return;
  RowStream stream(rows, console, RowShape::pictured);
  if (stream.format() == RowFormat::page && !rows.keep.empty())
    throw InputError("a page shows no other columns; drop --keep, or give --out a name that ends in .jsonl");
  const Model model = Model::load(rows.model, rows.load);
  // Refuses a plain encoder or an unknown label before any row is waited for.
  model.explain({}, options);

  std::vector<Explanation> all;
  int large_gaps = 0;
  const std::vector<TypedColumn> columns = explained_columns();
  stream.run({.text_columns = model.info().text_columns,
              .columns = columns,
              .chunk_rows = 1,
              .process =
                  [&](std::span<const Text> texts) {
                    const Explanation explanation = model.explain(texts, options).front();
                    large_gaps += explanation.gap_is_large() ? 1 : 0;
                    if (stream.format() == RowFormat::page) all.push_back(explanation);
                    return std::vector{explained_row(explanation, stream, columns)};
                  },
              .page = [&] { return explanation_page(all, rows.model); }});
  if (large_gaps > 0) {
    console.on_warning(
        fmt::format("the gap is large in {} of the rows, so their attributions are unreliable; more --steps "
                    "may narrow it",
                    large_gaps));
  }
}

}  // namespace tamis::cli
