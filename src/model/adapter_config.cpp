#include "model/adapter_config.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <regex>

#include "base/errors.hpp"
#include "formats/crc.hpp"
#include "formats/layout.hpp"

namespace tamis::model {
namespace {

// Those that are read below; those that the saved tensors show; and those that act only in training.
constexpr auto kKnownAdapterOptions = std::to_array<std::string_view>({"peft_type",
                                                                       "task_type",
                                                                       "base_model_name_or_path",
                                                                       "revision",
                                                                       "lora_alpha",
                                                                       "alpha_pattern",
                                                                       "use_rslora",
                                                                       "use_dora",
                                                                       "init_lora_weights",
                                                                       "r",
                                                                       "rank_pattern",
                                                                       "target_modules",
                                                                       "exclude_modules",
                                                                       "layers_to_transform",
                                                                       "layers_pattern",
                                                                       "modules_to_save",
                                                                       "bias",
                                                                       "lora_bias",
                                                                       "fan_in_fan_out",
                                                                       "lora_dropout",
                                                                       "inference_mode",
                                                                       "auto_mapping",
                                                                       "peft_version",
                                                                       "megatron_core",
                                                                       "qalora_group_size",
                                                                       "eva_config",
                                                                       "runtime_config",
                                                                       "merge_weights",
                                                                       "ensure_weight_tying"});

// The others take their start out of the base's weights, so the adapter fits only a base that was changed.
constexpr auto kPlainStarts = std::to_array<std::string_view>({"gaussian", "eva", "orthogonal"});
constexpr auto kAdapterTasks =
    std::to_array<std::string_view>({"", "SEQ_CLS", "TOKEN_CLS", "FEATURE_EXTRACTION"});

[[noreturn]] void refuse_adapter_option(const JsonFields& fields, const std::string& option) {
  refuse(
      "{}: adapters with {} are not implemented; call peft's merge_and_unload(), and save the model that it "
      "gives",
      fields.where(), option);
}

void check_adapter_options(const JsonFields& fields) {
  if (const std::string type = fields.string("peft_type").value_or(""); type != "LORA")
    refuse_adapter_option(fields, "the peft_type " + in_quotes(type));
  if (const std::string task = fields.string("task_type").value_or("");
      std::ranges::count(kAdapterTasks, task) == 0)
    refuse("{}: the task_type {} is not a classifier's or an encoder's", fields.where(), in_quotes(task));
  const Json* start = fields.find("init_lora_weights");
  if (start != nullptr && start->is_string() &&
      std::ranges::count(kPlainStarts, start->get<std::string>()) == 0)
    refuse_adapter_option(fields, "init_lora_weights " + in_quotes(start->get<std::string>()));
  for (const auto& item : fields.object().items()) {
    const bool is_set = !item.value().empty() && item.value() != false;
    if (is_set && std::ranges::count(kKnownAdapterOptions, item.key()) == 0)
      refuse_adapter_option(fields, in_quotes(item.key()));
  }
}

// A pattern is a regular expression for the end of a module's name. peft saves them sorted, and takes the
// first that fits.
std::vector<std::pair<std::regex, double>> read_alpha_patterns(const JsonFields& fields) {
  constexpr std::size_t kLongestPattern = 512;
  std::vector<std::pair<std::regex, double>> patterns;
  const Json* listed = fields.find("alpha_pattern");
  if (listed == nullptr) return patterns;
  const JsonFields alphas(*listed, fields.where() + ", alpha_pattern");
  for (const auto& item : listed->items()) {
    const std::optional<double> alpha = alphas.number(item.key());
    if (!alpha || item.key().size() > kLongestPattern)
      refuse("{}: {} must be a short pattern with a number", alphas.where(), in_quotes(item.key()));
    try {
      // Without backtracking, no pattern can take long.
      patterns.emplace_back(std::regex(fmt::format(R"((.*\.)?({}))", item.key()),
                                       std::regex::ECMAScript | std::regex_constants::__polynomial),
                            *alpha);
    } catch (const std::regex_error&) {
      refuse_adapter_option(fields, "the alpha_pattern " + in_quotes(item.key()));
    }
  }
  return patterns;
}

}  // namespace

AdapterConfig read_adapter_config(const fs::path& folder) {
  constexpr double kUsualAlpha = 8;
  const fs::path file = folder / formats::kAdapterConfigFile;
  Json json = read_json_object(file);
  const JsonFields fields(json, file.string());
  check_adapter_options(fields);
  AdapterConfig config{.base = fields.string("base_model_name_or_path").value_or(""),
                       .revision = fields.string("revision").value_or(""),
                       .task = fields.string("task_type").value_or(""),
                       .decomposed = fields.boolean("use_dora").value_or(false)};
  config.scale = [patterns = read_alpha_patterns(fields),
                  usual = fields.number("lora_alpha").value_or(kUsualAlpha),
                  stabilized = fields.boolean("use_rslora").value_or(false)](const std::string& module,
                                                                             std::int64_t rank) {
    const auto own = std::ranges::find_if(
        patterns, [&](const auto& pattern) { return std::regex_match(module, pattern.first); });
    const auto size = static_cast<double>(rank);
    return static_cast<float>((own != patterns.end() ? own->second : usual) /
                              (stabilized ? std::sqrt(size) : size));
  };
  json.erase("base_model_name_or_path");
  json.erase("revision");
  config.checksum = formats::Crc().add(json.dump()).text();
  return config;
}

}  // namespace tamis::model
