// Writes the model card: YAML for the Hub, then Markdown.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "data/spelling.hpp"
#include "report/report.hpp"
#include "report/report_seal.hpp"
#include "tasks/kind.hpp"
#include "text/unicode.hpp"

namespace tamis::report {
namespace {

struct CardSplit {
  std::string_view name;
  const Metrics& metrics;
};

// One line of valid UTF-8, with control characters and direction overrides spelled out.
std::string one_line(std::string_view text) {
  std::string line;
  while (!text.empty()) {
    const char32_t c = data::take_character(text);
    const bool hidden = c < 0x20 || (c >= 0x7F && c <= 0x9F) || (c >= 0x2028 && c <= 0x202E) ||
                        (c >= 0x2066 && c <= 0x2069) || c == 0xFEFF || c == 0xFFFE || c == 0xFFFF;
    line += hidden ? fmt::format("\\u{:04x}", static_cast<unsigned>(c)) : text::to_utf8(c);
  }
  return line;
}

std::string yaml_text(std::string_view text) { return Json(one_line(text)).dump(); }

std::string markdown_list(std::span<const std::string> names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + markdown_text(name);
  return list;
}

std::string front_matter(const model::Source& model, std::span<const CardSplit> splits) {
  const model::Settings& settings = model.settings;
  const std::string_view pipeline = tasks::kind_of(settings.task).facts.pipeline;
  std::string yaml = fmt::format("---\npipeline_tag: {}\n", pipeline);
  // With another head, transformers would load no classifier.
  const char* library = formats::has_adapter(model.folder) ? "peft" : "transformers";
  yaml += settings.head == Head::standard ? fmt::format("library_name: {}\n", library) : "inference: false\n";
  if (!settings.base_commit.empty()) yaml += fmt::format("base_model: {}\n", yaml_text(settings.base_model));
  yaml += "tags:\n- tamis\n";
  if (!splits.empty())
    yaml += fmt::format("model-index:\n- name: {}\n  results:\n", yaml_text(public_name(model.name, "")));
  for (const CardSplit& split : splits) {
    yaml += fmt::format(
        "  - task:\n      type: {1}\n"
        "    dataset:\n      type: unknown\n      name: {0} rows\n      split: {0}\n    metrics:\n",
        split.name, pipeline);
    for (const Score& score : split.metrics.scores)
      yaml += fmt::format("    - type: {}\n      value: {:.6f}\n", score.name, score.value);
  }
  return yaml + "---\n";
}

std::string card_opening(const model::Source& model) {
  const model::Settings& settings = model.settings;
  std::string text = fmt::format(
      "\n# {}\n\nA {} for {}, fine-tuned with Tamis from {}{}. It reads {} tokens of a row at a "
      "time.\n",
      markdown_text(public_name(model.name, "")),
      settings.is_tagger() ? "tagger" : fmt::format("{} model", describe_task(settings.task).name),
      settings.text_columns.size() == 2 ? "pairs of texts" : "texts",
      settings.base_commit.empty() ? "a local model, " : "",
      markdown_text(public_name(settings.base_model, settings.base_commit)), settings.max_length);
  text += "\n```sh\ntamis predict MODEL rows.csv   # MODEL is this folder, or its name on the Hub\n```\n\n";
  if (!settings.text_columns.empty())
    text += fmt::format("- Text: {}\n", markdown_list(settings.text_columns));
  if (!settings.label_columns.empty())
    text += fmt::format("- Labels: {}\n", markdown_list(settings.label_columns));
  if (settings.temperature != 1)
    text += fmt::format("- Scores come from the logits divided by {:.4g}.\n", settings.temperature);
  if (formats::has_adapter(model.folder)) {
    return text + "- It is a LoRA adapter, and needs its base. peft loads it" +
           (settings.head == Head::standard ? "" : " without its head") +
           ", and `tamis convert MODEL MERGED --to hf` gives a whole model.\n";
  }
  if (settings.is_tagger()) {
    return text +
           "- transformers' `AutoModelForTokenClassification` gives the same logits. Only each word's first "
           "token "
           "was trained, so give its pipeline `aggregation_strategy=\"first\"`.\n";
  }
  if (settings.head == Head::standard) {
    return text + fmt::format(
                      "- transformers' `AutoModel{}` gives the same logits. The length limit, "
                      "temperature and thresholds are in `tamis.json`, which it does not read.\n",
                      tasks::kind_of(settings.task).facts.architecture);
  }
  if (settings.head == Head::mean_norm) {
    return text +
           "- sentence-transformers' `SentenceTransformer(MODEL).encode(texts)` gives the same logits, in "
           "the order of the labels below. transformers' classifier class refuses the folder, since it lacks "
           "this head.\n";
  }
  return text +
         fmt::format("- The head is `{}`, which transformers lacks: `AutoModel` loads the encoder alone.\n",
                     model::name_of(settings.head.value_or(Head::standard)));
}

std::string results_table(const CardSplit& split) {
  std::string text = fmt::format("\n## Results on {} {} rows\n\n", split.metrics.rows, split.name);
  if (split.name == "validation")
    text += "These rows chose the model, so the figures are a little optimistic.\n\n";
  if (split.name == "cross-validated")
    text += "Each was scored by a head that was fitted on the others, before the encoder was tuned.\n\n";
  text += "| metric | value | 95% interval |\n| --- | --- | --- |\n";
  for (const Score& score : split.metrics.scores) {
    text += fmt::format(
        "| `{}` | {:.4f} | {} |\n", score.name, score.value,
        score.interval ? fmt::format("{:.4f} to {:.4f}", score.interval->low, score.interval->high) : "");
  }
  return text;
}

std::string types_table(const model::Settings& settings, const CardSplit* split) {
  std::string text = fmt::format("\n## Labels\n\nIn id order: {}.\n", markdown_list(settings.labels));
  if (split == nullptr) return text;
  text += fmt::format("\n| type | {} entities | precision | recall | F1 |\n| --- | --- | --- | --- | --- |\n",
                      split->name);
  for (const ClassMetrics& type : split->metrics.classes) {
    text += fmt::format("| {} | {} | {:.4f} | {:.4f} | {:.4f} |\n", markdown_text(type.label), type.support,
                        type.precision, type.recall, type.f1);
  }
  return text;
}

std::string labels_table(const model::Settings& settings, const CardSplit* split) {
  if (settings.is_tagger()) return types_table(settings, split);
  if (!describe_task(settings.task).probabilities) return "";
  const bool thresholds = !settings.thresholds.empty();
  std::string text =
      fmt::format("\n## Labels\n\n| id | label |{}{}\n| --- | --- |{}{}\n", thresholds ? " threshold |" : "",
                  split != nullptr ? fmt::format(" {} rows | precision | recall | F1 |", split->name) : "",
                  thresholds ? " --- |" : "", split != nullptr ? " --- | --- | --- | --- |" : "");
  for (std::size_t id = 0; id < settings.labels.size(); ++id) {
    text += fmt::format("| {} | {} |", id, markdown_text(settings.labels[id]));
    if (thresholds) text += fmt::format(" {:.4g} |", settings.thresholds[id]);
    if (split != nullptr) {
      const ClassMetrics& label = split->metrics.classes[id];
      text += fmt::format(" {} | {:.4f} | {:.4f} | {:.4f} |", label.support, label.precision, label.recall,
                          label.f1);
    }
    text += '\n';
  }
  return text;
}

}  // namespace

// CommonMark lets any ASCII punctuation be escaped. Inside a word, hyphens, underscores and slashes mean
// nothing.
std::string markdown_text(std::string_view text) {
  const std::string line = one_line(text);
  const auto is_plain = [&](std::size_t i) {
    return i < line.size() && ((line[i] >= '0' && line[i] <= '9') || (line[i] >= 'a' && line[i] <= 'z') ||
                               (line[i] >= 'A' && line[i] <= 'Z'));
  };
  std::string escaped;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const bool joins =
        (line[i] == '-' || line[i] == '_' || line[i] == '/') && i > 0 && is_plain(i - 1) && is_plain(i + 1);
    if (line[i] > ' ' && line[i] <= '~' && !is_plain(i) && !joins) escaped += '\\';
    escaped += line[i];
  }
  return escaped;
}

std::string model_card(const model::Source& model, const TrainResult& result, std::string_view recipe) {
  std::vector<CardSplit> splits;
  if (result.test) splits.push_back({"test", result.test->metrics});
  if (result.validation)
    splits.push_back({result.cross_validated ? "cross-validated" : "validation", result.validation->metrics});
  std::string text = front_matter(model, splits) + card_opening(model);
  for (const CardSplit& split : splits) text += results_table(split);
  if (splits.empty()) text += "\nThe model was not evaluated.\n";
  text += labels_table(model.settings, splits.empty() ? nullptr : &splits.front());
  return sealed_markup(fmt::format("{}\n## Training\n\n{}\n", text, recipe));
}

}  // namespace tamis::report
