#include "model/lora.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "backend/transfer.hpp"
#include "base/errors.hpp"
#include "model/adapter_merge.hpp"
#include "model/weights.hpp"

namespace tamis::model {
namespace {

// One of the modules that a dense layer stacks.
struct Adaptable {
  TensorEntry* weight;
  Index part;
  std::string name;
  bool usual;  // it gives queries or values
};

std::string module_of(const std::string& tensor) { return tensor.substr(0, tensor.rfind('.')); }

// In every family, a layer's first modules give the queries, keys and values, or its first one gives all
// three.
std::vector<Adaptable> adaptable_modules(Network& network, Index lowest_level) {
  std::vector<Adaptable> modules;
  std::map<Index, Index> outputs_so_far;
  const Index width = network.config().hidden;
  for (const DenseEntries& layer : network.tensors().dense_layers()) {
    TensorEntry& weight = *layer.weight;
    const Index level = weight.section.level;
    for (Index part = 0; part < weight.parts() && level >= std::max<Index>(lowest_level, 1); ++part) {
      const Index first = std::exchange(outputs_so_far[level], outputs_so_far[level] + weight.rows);
      modules.push_back({&weight, part, module_of(weight.names[part]), first == 0 || first == 2 * width});
    }
  }
  return modules;
}

bool is_named(const Adaptable& module, const std::string& target) {
  return target == "all" || module.name == target || module.name.ends_with("." + target);
}

void check_targets(const std::vector<Adaptable>& modules, const Lora& lora) {
  if (modules.empty()) refuse("@freeze_layers leaves no layer for @lora to adapt");
  for (const std::string& target : lora.targets) {
    if (std::ranges::any_of(modules, [&](const Adaptable& module) { return is_named(module, target); }))
      continue;
    std::vector<std::string> names;
    for (const Adaptable& module : modules) {
      if (module.weight->section.level == modules.back().weight->section.level) names.push_back(module.name);
    }
    refuse("@lora_targets: no dense layer's name ends in {}; give all, or the ends of names such as {}",
           in_quotes(target), quoted_list(names));
  }
}

Json adapter_config_of(const Network& network, const Lora& lora, const Source& base) {
  std::vector<std::string> targets;
  std::set<std::string> whole;
  const bool standard = network.head() == Head::standard;
  for (const TensorEntry& entry : network.tensors().entries()) {
    const std::string& name = entry.names[0];
    if (entry.role == Role::adapter_down) targets.push_back(module_of(module_of(name)));
    if (standard && entry.section.in_head && !entry.section.scaffold)
      whole.insert(name.substr(0, name.find('.')));
  }
  const bool local = base.commit.empty();
  return {{"peft_type", "LORA"},
          {"task_type", network.per_token() ? "TOKEN_CLS"
                        : standard          ? "SEQ_CLS"
                                            : "FEATURE_EXTRACTION"},
          {"base_model_name_or_path", local ? fs::weakly_canonical(base.folder).string() : base.name},
          {"revision", local ? Json() : Json(base.commit)},
          {"r", lora.rank},
          {"lora_alpha", lora.alpha},
          {"lora_dropout", 0.0},
          {"bias", "none"},
          {"inference_mode", true},
          {"target_modules", targets},
          {"modules_to_save", standard ? Json(whole) : Json()}};
}

void save_adapter_weights(const Network& network, const formats::Metadata& metadata, const fs::path& file) {
  std::vector<const TensorEntry*> entries;
  std::vector<formats::TensorSpec> specs;
  for (const TensorEntry& entry : network.tensors().entries()) {
    if (!entry.is_adapter() && (!entry.section.in_head || entry.section.scaffold)) continue;
    entries.push_back(&entry);
    specs.push_back(
        {std::string(kAdapterPrefix) + saved_name(network, entry, 0), DType::f32, entry.part_shape()});
    if (entry.role == Role::adapter_up) std::ranges::reverse(specs.back().shape);
  }
  formats::SafetensorsWriter writer(file, specs, metadata);
  for (const TensorEntry* entry : entries) {
    const Fetched values(network.backend(), entry->parameter.value);
    const std::vector<float> floats =
        formats::NamedTensor{.values = values, .transposed = entry->role == Role::adapter_up}.floats();
    writer.write(std::as_bytes(std::span(floats)));
  }
  writer.commit();
}

}  // namespace

void add_adapters(Network& network, const Lora& lora) {
  const std::vector<Adaptable> modules = adaptable_modules(network, lora.lowest_level);
  check_targets(modules, lora);
  const auto scale = static_cast<float>(lora.alpha / static_cast<double>(lora.rank));
  TensorTable& tensors = network.tensors();
  for (const Adaptable& module : modules) {
    const auto names_it = [&](const std::string& target) { return is_named(module, target); };
    if (lora.targets.empty() ? !module.usual : std::ranges::none_of(lora.targets, names_it)) continue;
    TensorEntry& weight = *module.weight;
    tensors.enter({.level = weight.section.level, .scaffold = true});
    weight.parameter.adapters.push_back(
        {tensors.table(module.name + ".lora_A", Role::adapter_down, lora.rank, weight.cols),
         tensors.table(module.name + ".lora_B", Role::adapter_up, lora.rank, weight.rows), scale,
         module.part * weight.rows});
  }
}

void require_adaptable(const Source& base) {
  const fs::path file = base.folder / formats::kConfigFile;
  const auto has_its_layers = [&] {
    const Json stored = read_json_object(file);
    const JsonFields fields(stored, file.string());
    return base.family->read_config(ConfigReader(fields)).layers == base.config.layers;
  };
  if (formats::has_adapter(base.folder) || !formats::is_usual(base.checkpoint.path()) || !fs::exists(file) ||
      !has_its_layers()) {
    refuse(
        "{}: an adapter needs a base that is a whole model in transformers' layout; give @lora_merge, or a "
        "base "
        "that `tamis convert` wrote",
        base.name);
  }
}

void save_adapter(const Network& network, const Lora& lora, const Source& base, const Settings& settings,
                  const fs::path& folder) {
  write_json(folder / formats::kAdapterConfigFile, adapter_config_of(network, lora, base));
  save_adapter_weights(network,
                       {{"format", "pt"},
                        {kBaseChecksumKey, checksum_of_encoder(base.checkpoint, *base.family, base.config)},
                        {kConfigChecksumKey, read_adapter_config(folder).checksum}},
                       folder / formats::kAdapterWeightsFile);
  write_config_file(folder, *base.config_json, *base.family, settings);
  base.tokenizer.save(folder);
  write_settings_file(folder, settings);
}

}  // namespace tamis::model
