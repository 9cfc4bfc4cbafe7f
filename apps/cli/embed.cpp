// tamis embed: a vector for each row, or for each token.
#include <fmt/core.h>

#include "command.hpp"
#include "rows.hpp"
#include "tamis/error.hpp"
#include "tamis/model.hpp"

namespace tamis::cli {

void embed_command(const Parser& parse, Console& console) {
  RowSettings rows{.load = {.observer = &console}};
  Pooling pooling = Pooling::automatic;
  Prompt prompt;
  std::string words;
  bool default_prompt = true;
  const Spellings<Pooling> poolings{
      {"auto", Pooling::automatic}, {"none", Pooling::none}, {"cls", Pooling::cls}, {"mean", Pooling::mean}};
  const Usage usage{
      .examples =
          "  tamis embed sentence-transformers/all-MiniLM-L6-v2 texts.csv --keep id --out vectors.jsonl\n"
          "  echo 'Hello world!' | tamis embed FacebookAI/roberta-base --pool none --json",
      .groups =
          row_flags(rows,
                    {{"pool", choice_of(pooling, poolings), "",
                      "As the folder says (default); or raw: every token, the first, or their mean"},
                     {"prompt_name", &prompt.name, "NAME", "Put one of the model's prompts before each text"},
                     {"prompt", &words, "TEXT", "Put this before each text"},
                     {"no_prompt", &default_prompt, "", "Leave out the model's default prompt"}},
                    ".csv, .tsv, .jsonl, .parquet or .npy")};
  if (!parse(usage)) return;
  if (!default_prompt && !(words + prompt.name).empty())
    throw InputError("--no-prompt contradicts the prompt that is given");
  if (!default_prompt || !words.empty()) prompt.text = words;
  RowStream stream(rows, console, pooling == Pooling::none ? RowShape::nested : RowShape::vectors);
  const Model model = Model::load(rows.model, rows.load);

  RowWork work{.text_columns = model.info().text_columns};
  const bool one_column = stream.format() == RowFormat::json_lines || stream.format() == RowFormat::parquet;
  model.embed({}, pooling, prompt);  // so that a wrong prompt is refused before any output
  const int width = pooling == Pooling::automatic ? model.info().embedding.width : model.info().hidden_size;
  for (int i = 0; i < width; ++i) work.columns.push_back({fmt::format("embedding_{}", i)});
  if (one_column) work.columns = {{"embedding", CellType::float32, pooling == Pooling::none ? 2 : 1}};
  // With a vector for each token, one row can come to several megabytes of text.
  if (pooling == Pooling::none) work.chunk_rows = 8;
  work.process = [&](std::span<const Text> texts) {
    std::vector<RowResult> results;
    for (const Embedding& embedding : model.embed(texts, pooling, prompt)) {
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
