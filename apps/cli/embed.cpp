// tamis embed: the encoder's last hidden states for each row.
#include <fmt/core.h>

#include <memory>

#include "console.hpp"
#include "flags.hpp"
#include "rows.hpp"
#include "tamis/model.hpp"

namespace tamis::cli {
namespace {

// With a vector for each token, one row can come to several megabytes of text.
constexpr std::size_t kUnpooledChunkRows = 8;

struct EmbedSettings {
  RowSettings rows;
  Pooling pooling = Pooling::mean;
};

JsonValue embedding_json(const Embedding& embedding, Pooling pooling) {
  if (pooling != Pooling::none) return embedding.values;
  const auto width = static_cast<std::size_t>(embedding.width);
  std::vector<JsonValue> vectors;
  for (std::size_t start = 0; start < embedding.values.size(); start += width) {
    vectors.emplace_back(std::span(embedding.values).subspan(start, width));
  }
  return vectors;
}

void run_embed(EmbedSettings& settings, Console& console) {
  RowStream stream(settings.rows, console,
                   settings.pooling == Pooling::none ? RowShape::nested : RowShape::flat);
  settings.rows.load.observer = &console;
  const Model model = Model::load(settings.rows.model, settings.rows.load);

  RowWork work{.text_columns = model.info().text_columns};
  for (int i = 0; i < model.info().hidden_size; ++i) work.columns.push_back(fmt::format("embedding_{}", i));
  if (stream.format() == RowFormat::json_lines) work.columns = {"embedding"};
  if (settings.pooling == Pooling::none) work.chunk_rows = kUnpooledChunkRows;
  work.process = [&](std::span<const Text> texts) {
    std::vector<RowResult> results;
    for (const Embedding& embedding : model.embed(texts, settings.pooling)) {
      RowResult& result = results.emplace_back(RowResult{.truncated = embedding.truncated});
      if (stream.format() == RowFormat::json_lines) {
        result.fields = {{"embedding", embedding_json(embedding, settings.pooling)}};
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

}  // namespace

Command embed_command() {
  const auto settings = std::make_shared<EmbedSettings>();
  RowSettings& rows = settings->rows;
  const Spellings<Pooling> poolings{{"none", Pooling::none}, {"cls", Pooling::cls}, {"mean", Pooling::mean}};
  return {.name = "embed",
          .summary = "Give the encoder's vector for each row, or for each token",
          .examples =
              "  tamis embed sentence-transformers/all-MiniLM-L6-v2 texts.csv --keep id --out vectors.jsonl\n"
              "  echo 'Hello world!' | tamis embed FacebookAI/roberta-base --pool none --json",
          .groups = {row_flags(rows, {{"pool", choice_of(settings->pooling, poolings), "",
                                       "Every token, the first, or their mean (default)"}}),
                     unlabelled_group_of(rows.table), group_of(rows.load), group_of(rows.load.runtime)},
          .run = [settings](Console& console) { run_embed(*settings, console); }};
}

}  // namespace tamis::cli
