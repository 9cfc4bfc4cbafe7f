// tamis tokenize: the tokens that a model reads for each row.
#include <memory>

#include "console.hpp"
#include "flags.hpp"
#include "rows.hpp"
#include "tamis/tokenizer.hpp"

namespace tamis::cli {
namespace {

std::string spaced(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text.append(text.empty() ? "" : " ").append(word);
  return text;
}

std::string spaced(const std::vector<std::int32_t>& numbers) {
  std::string text;
  for (const std::int32_t number : numbers)
    text.append(text.empty() ? "" : " ").append(std::to_string(number));
  return text;
}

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

void run_tokenize(RowSettings& settings, Console& console) {
  RowStream stream(settings, console);
  settings.load.observer = &console;
  const Tokenizer tokenizer = Tokenizer::load(settings.model, settings.load);

  RowWork work{.text_columns = tokenizer.text_columns(), .columns = {"ids", "type_ids", "tokens"}};
  if (stream.format() == RowFormat::json_lines)
    work.columns.insert(work.columns.end(), {"offsets", "sequence_ids"});
  work.process = [&](std::span<const Text> texts) {
    std::vector<RowResult> results;
    for (const Encoding& encoding : tokenizer.encode(texts)) {
      std::vector<std::string> tokens;
      tokens.reserve(encoding.ids.size());
      for (const std::int32_t id : encoding.ids) tokens.push_back(tokenizer.token(id));
      RowResult& result = results.emplace_back(RowResult{.truncated = encoding.truncated});
      if (stream.format() == RowFormat::json_lines) {
        result.fields = encoding_json(encoding, tokens);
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

}  // namespace

Command tokenize_command() {
  const auto settings = std::make_shared<RowSettings>();
  LoadOptions& load = settings->load;
  OptionGroup model_flags = group_of(load);
  std::erase_if(model_flags.options, [](const Option& option) { return option.name == "long_text"; });
  model_flags.options[1].help = "Tokens kept of each row (default: all)";
  return {.name = "tokenize",
          .summary = "Show the tokens that a model reads for each row",
          .examples =
              "  echo 'Hello world!' | tamis tokenize FacebookAI/roberta-base\n"
              "  tamis tokenize my-model pairs.tsv --text premise,hypothesis --max-length 128 --json",
          .groups = {row_flags(*settings, {}), unlabelled_group_of(settings->table), model_flags,
                     group_of(load.runtime)},
          .run = [settings](Console& console) { run_tokenize(*settings, console); }};
}

}  // namespace tamis::cli
