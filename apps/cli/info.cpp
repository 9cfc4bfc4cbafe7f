// tamis info: what this build would use on this machine, and what a model is.
#include <fmt/format.h>

#include "command.hpp"
#include "json.hpp"
#include "layout.hpp"
#include "metric_tables.hpp"
#include "output.hpp"
#include "tamis/model.hpp"
#include "tamis/system.hpp"

namespace tamis::cli {
namespace {

// The same facts in both forms. People are not shown the empty ones.
struct Facts {
  JsonObject json;
  Grid grid;

  void add(std::string key, JsonValue value, const std::string& shown) {
    json.emplace_back(key, std::move(value));
    std::replace(key.begin(), key.end(), '_', ' ');
    if (!shown.empty()) grid.push_back({key, shown});
  }
  void add(const std::string& key, const std::string& text) { add(key, text, text); }
  void add(const std::string& key, std::int64_t number) { add(key, number, with_commas(number)); }
  void add(const std::string& key, const std::vector<std::string>& names) {
    add(key, names, fmt::format("{}", fmt::join(names, ", ")));
  }
};

void add_system(Facts& facts, const SystemInfo& system) {
  facts.add("version", version());
  facts.add("device", system.device);
  facts.add("precision", system.precision);
  facts.add("kernels", system.kernels);
  facts.add("threads", system.threads);
  facts.add("hub_cache", system.hub_cache.string());
}

void add_model(Facts& facts, const ModelInfo& model) {
  facts.add("folder", model.folder.string());
  facts.add("commit", model.commit);
  facts.add("family", model.family);
  facts.add("layers", model.layers);
  facts.add("hidden_size", model.hidden_size);
  facts.add("attention_heads", model.attention_heads);
  facts.add("vocabulary_size", model.vocabulary_size);
  facts.add("parameters", model.parameters);
  facts.add("int8_layers", model.int8_layers,
            model.int8_layers > 0 ? fmt::format("{} of {}", model.int8_layers, model.dense_layers) : "");
  facts.add("length_limit", model.length_limit);
  facts.add("max_length", model.max_length);
  const bool tagger = describe_task(model.task).per_word;
  facts.add("long_text", std::string(spelling_of(tagger ? LongText::windows : model.long_text)));
  if (model.long_text == LongText::windows && !tagger) facts.add("max_windows", model.max_windows);
  if (const EmbeddingInfo& own = model.embedding; own.has_modules) {
    facts.add("pooling", own.pooling);
    facts.add("embedding_width", own.width);
    facts.add("embedding_max_length", own.max_length);
    std::vector<std::string> names;
    for (const auto& prompt : own.prompts) names.push_back(prompt.first);
    facts.add("prompts", names);
    facts.add("default_prompt", own.default_prompt);
  }
  if (model.head.empty()) return facts.add("head", JsonValue(), "none: a plain encoder");

  facts.add("head", model.head);
  facts.add("task", std::string(describe_task(model.task).name));
  facts.add("labels", model.labels);
  if (describe_task(model.task).is_binary(model.labels.size())) facts.add("positive", model.labels[1]);
  facts.add("temperature", model.temperature, fmt::format("{:.4g}", model.temperature));
  facts.add("thresholds", model.thresholds, fmt::format("{:.3g}", fmt::join(model.thresholds, ", ")));
  facts.add("base_model", model.base_model);
  facts.add("base_commit", model.base_commit);
  facts.add("text_columns", model.text_columns);
  facts.add("label_columns", model.label_columns);
  if (model.abstention)
    facts.add("abstention", abstention_json(*model.abstention), abstention_words(*model.abstention));
  if (const std::optional<CascadeInfo>& cascade = model.cascade) {
    facts.add(
        "cascade", cascade_json(*cascade),
        fmt::format("{} answers first; below a margin of {:.3g} it hands on to the model above, as it did "
                    "{:.1f}% of the validation rows",
                    cascade->small.string(), cascade->margin, 100 * cascade->handed_on));
  }
}

}  // namespace

void info_command(const Parser& parse, Console& console) {
  std::string model;
  LoadOptions load{.observer = &console};
  bool json = false;
  const Usage usage{
      .examples = "  tamis info\n  tamis info my-model --json",
      .groups = {
          {"Options", {model_argument(model), json_flag(json)}}, group_of(load), group_of(load.runtime)}};
  if (!parse(usage)) return;
  Facts facts;
  if (!model.empty()) {
    add_model(facts, describe_model(model, load));
    facts.grid.emplace_back();
  }
  add_system(facts, describe_system(load.runtime, &console));
  console.settle();
  print(json ? json_line(facts.json) : aligned(facts.grid, 2));
}

}  // namespace tamis::cli
