// tamis embed: the encoder's last hidden states for each row.
#include <fmt/core.h>

#include "command.hpp"
#include "rows.hpp"
#include "tamis/model.hpp"

namespace tamis::cli {

void embed_command(const Parser& parse, Console& console) {
  RowSettings rows{.load = {.observer = &console}};
  Pooling pooling = Pooling::mean;
  const Spellings<Pooling> poolings{{"none", Pooling::none}, {"cls", Pooling::cls}, {"mean", Pooling::mean}};
  const Usage usage{
      .examples =
          "  tamis embed sentence-transformers/all-MiniLM-L6-v2 texts.csv --keep id --out vectors.jsonl\n"
          "  echo 'Hello world!' | tamis embed FacebookAI/roberta-base --pool none --json",
      .groups = row_flags(
          rows,
          {{"pool", choice_of(pooling, poolings), "", "Every token, the first, or their mean (default)"}},
          ".csv, .tsv, .jsonl, .parquet or .npy")};
  if (!parse(usage)) return;
  RowStream stream(rows, console, pooling == Pooling::none ? RowShape::nested : RowShape::vectors);
  const Model model = Model::load(rows.model, rows.load);

  RowWork work{.text_columns = model.info().text_columns};
  const bool one_column = stream.format() == RowFormat::json_lines || stream.format() == RowFormat::parquet;
  for (int i = 0; i < model.info().hidden_size; ++i) work.columns.push_back({fmt::format("embedding_{}", i)});
  if (one_column) work.columns = {{"embedding", CellType::float32, pooling == Pooling::none ? 2 : 1}};
  // With a vector for each token, one row can come to several megabytes of text.
  if (pooling == Pooling::none) work.chunk_rows = 8;
  work.process = [&](std::span<const Text> texts) {
    std::vector<RowResult> results;
    for (const Embedding& embedding : model.embed(texts, pooling)) {
      RowResult& result = results.emplace_back(RowResult{.truncated = embedding.truncated});
      if (one_column) {
        const JsonValue vectors = pooling == Pooling::none
                                      ? JsonValue(in_runs_of(embedding.width, embedding.values))
                                      : JsonValue(embedding.values);
        if (stream.format() == RowFormat::parquet) {
          result.cells = {vectors.text()};
        } else {
          result.fields = {{"embedding", vectors}};
        }
      } else if (stream.format() == RowFormat::numpy) {
        result.cells.emplace_back(reinterpret_cast<const char*>(embedding.values.data()),
                                  embedding.values.size() * sizeof(float));
      } else if (stream.format() == RowFormat::terminal) {
        result.summary = JsonValue(embedding.values).text();
      } else {
        for (const float value : embedding.values) result.cells.push_back(number_cell(value));
      }
    }
    return results;
  };
  stream.run(work);
}

}  // namespace tamis::cli
