#include "entities.hpp"

#include <fmt/format.h>

#include "layout.hpp"
#include "tamis/error.hpp"

namespace tamis::cli {
namespace {

constexpr std::size_t kShownBytes = 100;

// One on each line, under the text.
std::string entity_lines(std::span<const Entity> entities) {
  Grid grid;
  for (const Entity& entity : entities) {
    grid.push_back({shortened(entity.label, kShownBytes), shortened(entity.text, kShownBytes),
                    fmt::format("{:.4f}", entity.score), fmt::format("{}-{}", entity.start, entity.end)});
  }
  return grid.empty() ? "" : aligned(grid, 2);
}

JsonObject entity_fields(const Prediction& row, const Text& text, const ModelInfo& model, bool logits) {
  JsonObject fields{{"entities", JsonValue::verbatim(entities_json(row.entities))}};
  if (!logits) return fields;
  std::vector<std::string> words;
  words.reserve(row.words.size());
  for (const Offset& word : row.words) words.push_back(text.first.substr(word.begin, word.end - word.begin));
  fields.insert(fields.end(), {{"words", words}, {"logits", in_runs_of(model.labels.size(), row.logits)}});
  return fields;
}

}  // namespace

void predict_entities(const Model& model, const RowSettings& rows, RowStream& stream, bool logits) {
  const RowFormat format = stream.format();
  if (logits && format != RowFormat::json_lines)
    throw InputError(
        "a tagger has logits for each word, which need JSON; add --json, or give --out a name that ends in "
        ".jsonl");
  if (format == RowFormat::page && !rows.keep.empty())
    throw InputError("a page shows no other columns; drop --keep, or give --out a name that ends in .jsonl");
  RowWork work{.text_columns = model.info().text_columns, .tagger = true};
  work.columns = {{.name = "entities",
                   .lists = 1,
                   .fields = {{"label"},
                              {"text"},
                              {"score", CellType::float32},
                              {"start", CellType::int64},
                              {"end", CellType::int64}}}};
  if (logits) work.columns.insert(work.columns.end(), {{"words"}, {"logits"}});
  std::vector<TaggedText> all;
  work.process = [&](std::span<const Text> texts) {
    std::vector<RowResult> results;
    for (Prediction& row : model.predict(texts)) {
      const Text& text = texts[results.size()];
      RowResult& result = results.emplace_back();
      if (format == RowFormat::page) {
        all.push_back({text.first, std::move(row.entities)});
      } else if (format == RowFormat::json_lines) {
        result.fields = entity_fields(row, text, model.info(), logits);
      } else if (format == RowFormat::terminal) {
        result.summary = shortened(text.first, kShownBytes);
        result.picture = entity_lines(row.entities);
      } else {
        result.cells = {entities_json(row.entities)};
      }
    }
    return results;
  };
  work.page = [&] { return entity_page(all, rows.model); };
  stream.run(work);
}

}  // namespace tamis::cli
