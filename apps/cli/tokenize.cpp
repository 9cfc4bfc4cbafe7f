// tamis tokenize: the tokens that a model reads for each row.
#include <fmt/format.h>

#include <algorithm>

#include "command.hpp"
#include "rows.hpp"
#include "tamis/tokenizer.hpp"

namespace tamis::cli {
namespace {

std::string spaced(const auto& items) { return fmt::format("{}", fmt::join(items, " ")); }

JsonObject encoding_json(const Encoding& encoding, const std::vector<std::string>& tokens) {
  std::vector<JsonValue> offsets;
  std::vector<JsonValue> sequence_ids;
  for (const Offset& offset : encoding.offsets) {
    offsets.emplace_back(std::vector{offset.begin, offset.end});
    sequence_ids.push_back(offset.text == Offset::kSpecial ? JsonValue() : JsonValue(offset.text));
  }
  return {{"ids", encoding.ids},
          {"type_ids", encoding.type_ids},
          {"tokens", tokens},
          {"offsets", offsets},
          {"sequence_ids", sequence_ids}};
}

}  // namespace

void tokenize_command(const Parser& parse, Console& console) {
  RowSettings rows{.load = {.observer = &console}};
  std::vector<OptionGroup> groups = row_flags(rows, {});
  OptionGroup& model = *std::ranges::find(groups, "Model", &OptionGroup::title);
  model = without(without(without(model, "long_text"), "max_windows"), "task");
  model["max_length"].help = "Tokens kept of each row (default: all)";
  const Usage usage{
      .examples =
          "  echo 'Hello world!' | tamis tokenize FacebookAI/roberta-base\n"
          "  tamis tokenize my-model pairs.tsv --text premise,hypothesis --max-length 128 --json",
      .groups = groups};
  if (!parse(usage)) return;
  RowStream stream(rows, console);
  const Tokenizer tokenizer = Tokenizer::load(rows.model, rows.load);

  RowWork work{
      .text_columns = tokenizer.text_columns(),
      .columns = {
          {"ids", CellType::int32, 1}, {"type_ids", CellType::int32, 1}, {"tokens", CellType::text, 1}}};
  if (stream.format() == RowFormat::json_lines || stream.format() == RowFormat::parquet)
    work.columns.insert(work.columns.end(),
                        {{"offsets", CellType::int64, 2}, {"sequence_ids", CellType::int32, 1}});
  work.process = [&](std::span<const Text> texts) {
    std::vector<RowResult> results;
    for (const Encoding& encoding : tokenizer.encode(texts)) {
      std::vector<std::string> tokens;
      tokens.reserve(encoding.ids.size());
      for (const std::int32_t id : encoding.ids) tokens.push_back(tokenizer.token(id));
      RowResult& result = results.emplace_back(RowResult{.truncated = encoding.truncated});
      if (stream.format() == RowFormat::json_lines) {
        result.fields = encoding_json(encoding, tokens);
      } else if (stream.format() == RowFormat::parquet) {
        for (const auto& field : encoding_json(encoding, tokens)) result.cells.push_back(field.second.text());
      } else if (stream.format() == RowFormat::terminal) {
        result.summary = spaced(tokens) + "  (" + spaced(encoding.ids) + ")";
      } else {
        result.cells = {spaced(encoding.ids), spaced(encoding.type_ids), spaced(tokens)};
      }
    }
    return results;
  };
  stream.run(work);
}

}  // namespace tamis::cli
