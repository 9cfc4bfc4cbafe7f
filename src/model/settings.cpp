#include "model/settings.hpp"

#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "formats/safetensors.hpp"
#include "model/seal.hpp"
#include "tasks/kind.hpp"

namespace tamis::model {
namespace {

// A model that abstains has the second, so that a release which would answer every row refuses it.
constexpr int kPlainVersion = 1;
constexpr int kSettingsVersion = 2;
constexpr Index kMostLabels = 1'000'000;

template <class Enum>
std::optional<Enum> read_choice(const JsonFields& fields, std::string_view key,
                                std::span<const std::string_view> names) {
  const auto name = fields.string(key);
  if (!name) return std::nullopt;
  const auto found = std::ranges::find(names, *name);
  if (found == names.end() || name->empty())
    refuse("{}: {} is no known {}", fields.where(), in_quotes(*name), key);
  return static_cast<Enum>(found - names.begin());
}

std::optional<Task> read_task(const JsonFields& fields, std::string_view key, auto name_in) {
  std::vector<std::string_view> names;
  for (const tasks::Kind* kind : tasks::all_kinds()) names.push_back(name_in(kind->facts));
  return read_choice<Task>(fields, key, names);
}

std::vector<float> read_thresholds(const JsonFields& fields) {
  const Json* list = fields.find("thresholds");
  if (list == nullptr) return {};
  if (!list->is_array() || !std::ranges::all_of(*list, [](const Json& item) { return item.is_number(); })) {
    refuse("{}: thresholds must be a list of numbers", fields.where());
  }
  return list->get<std::vector<float>>();
}

int read_count(const JsonFields& fields, std::string_view key) {
  const Index value = fields.integer(key).value_or(0);
  if (value < 0 || value > kMostLabels) refuse("{}: {} cannot be {}", fields.where(), key, value);
  return static_cast<int>(value);
}

std::vector<std::string> sealed_names() {
  std::vector<std::string> names(text::kSavedFiles.begin(), text::kSavedFiles.end());
  for (const auto name : {formats::kConfigFile, formats::kWeightsFile, formats::kInt8WeightsFile,
                          formats::kAdapterWeightsFile, kKnownTextsFile})
    names.emplace_back(name);
  return names;
}

std::string checksum_of_weights(const fs::path& folder) {
  for (const std::string_view name :
       {formats::kAdapterWeightsFile, formats::kWeightsFile, formats::kInt8WeightsFile}) {
    if (fs::exists(folder / name)) return formats::stated_checksum(folder / name);
  }
  return {};
}

}  // namespace

std::string_view name_of(Head head) { return kHeadNames.at(static_cast<std::size_t>(head)); }
std::string_view name_of(LongText policy) { return kLongTextNames.at(static_cast<std::size_t>(policy)); }

Settings read_settings_file(const fs::path& folder) {
  const fs::path path = folder / kSettingsFile;
  if (!fs::exists(path)) return {};
  const Json object = read_json_object(path);
  const JsonFields fields(object, path.string());
  const Index version = fields.integer("format_version").value_or(0);
  if (version < 1) refuse("{}: there is no format_version, so Tamis did not write it", fields.where());
  if (version > kSettingsVersion) {
    refuse("{}: format version {} is newer than this Tamis reads ({}); upgrade it", fields.where(), version,
           kSettingsVersion);
  }
  const Json* training = fields.find("training");
  Settings settings{
      .head = read_choice<Head>(fields, "head", kHeadNames),
      .task = read_task(fields, "task", [](auto& facts) { return facts.info.name; }).value_or(Task{}),
      .labels = fields.strings("labels"),
      .label_separator = fields.string("label_separator").value_or(""),
      .text_columns = fields.strings("text_columns"),
      .label_columns = fields.strings("label_columns"),
      .max_length = read_count(fields, "max_length"),
      .long_text = read_choice<LongText>(fields, "long_text", kLongTextNames).value_or(LongText::head),
      .max_windows = read_count(fields, "max_windows"),
      .temperature = fields.number("temperature").value_or(1),
      .thresholds = read_thresholds(fields),
      .base_model = fields.string("base_model").value_or(""),
      .base_commit = fields.string("base_commit").value_or(""),
      .training = training != nullptr && training->is_object() ? training->dump() : "",
      .sentence_encoder = fields.boolean("sentence_encoder").value_or(false),
      .calibrated_for = fields.string("calibrated_for").value_or(""),
      .read_as = read_task(fields, "read_as", [](auto& facts) { return facts.info.name; }),
      .viterbi = fields.boolean("viterbi").value_or(false)};
  if (const Json* rule = fields.find("abstention"))
    settings.abstention = read_abstention(JsonFields(*rule, fields.where()), folder);
  if (settings.temperature <= 0) refuse("{}: the temperature must be above 0", fields.where());
  return settings;
}

void write_settings_file(const fs::path& folder, const Settings& settings) {
  Json object = {{"format_version", settings.abstention ? kSettingsVersion : kPlainVersion},
                 {"head", name_of(settings.head.value_or(Head::standard))},
                 {"task", describe_task(settings.task).name},
                 {"labels", settings.labels},
                 {"label_separator", settings.label_separator},
                 {"text_columns", settings.text_columns},
                 {"label_columns", settings.label_columns},
                 {"max_length", settings.max_length},
                 {"long_text", name_of(settings.long_text)},
                 {"max_windows", settings.max_windows},
                 {"temperature", settings.temperature},
                 {"thresholds", settings.thresholds},
                 {"base_model", settings.base_model},
                 {"base_commit", settings.base_commit}};
  if (settings.viterbi) object["viterbi"] = true;
  if (!settings.training.empty()) object["training"] = Json::parse(settings.training);
  if (settings.abstention) object["abstention"] = write_abstention(*settings.abstention, folder);
  if (const std::string weights = settings.is_calibrated() ? checksum_of_weights(folder) : "";
      !weights.empty())
    object["calibrated_for"] = weights;
  write_sealed_json(folder / kSettingsFile, std::move(object), sealed_names());
}

void check_saved_files(const fs::path& folder) { check_seal(folder / kSettingsFile, sealed_names()); }

std::optional<Task> read_problem_type(const JsonFields& config) {
  return read_task(config, "problem_type", [](auto& facts) { return facts.problem_type; });
}

Json saved_config(const Json& base, const Family& family, const Settings& settings) {
  Json config = base;
  for (const char* stale :
       {"_name_or_path", "_num_labels", "num_labels", "id2label", "label2id", "problem_type",
        "finetuning_task", "auto_map", "torch_dtype", "transformers_version",
        "sbert_ce_default_activation_function", "sentence_transformers"}) {
    config.erase(stale);
  }
  config["dtype"] = "float32";
  const tasks::Facts& task = tasks::kind_of(settings.task).facts;
  const bool standard = settings.head == Head::standard;
  config["architectures"] = {
      fmt::format("{}{}", family.class_prefix, standard ? task.architecture : "Model")};
  if (standard) {
    if (!(settings.bare_score && task.info.probabilities) && !task.problem_type.empty())
      config["problem_type"] = task.problem_type;
    for (std::size_t id = 0; id < settings.labels.size(); ++id) {
      config["id2label"][std::to_string(id)] = settings.labels[id];
      config["label2id"][settings.labels[id]] = id;
    }
    // Or CrossEncoder would put the value through a sigmoid.
    if (!task.info.probabilities && settings.labels.size() == 1)
      config["sentence_transformers"]["activation_fn"] = "torch.nn.modules.linear.Identity";
  }
  return config;
}

void write_config_file(const fs::path& folder, const Json& base, const Family& family,
                       const Settings& settings) {
  write_json(folder / formats::kConfigFile, saved_config(base, family, settings));
}

}  // namespace tamis::model
