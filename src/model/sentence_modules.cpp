#include "model/sentence_modules.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "formats/safetensors.hpp"
#include "model/network.hpp"

namespace tamis::model {
namespace {

constexpr std::string_view kEncoderConfigFile = formats::kEncoderConfigFiles.front();

// Copies the weight and the bias of the layer `from`, which the module calls `to`.
void write_layer(const formats::Checkpoint& saved, std::string_view from, const std::string& to,
                 const fs::path& module) {
  std::vector<formats::TensorSpec> specs;
  std::vector<std::span<const std::byte>> values;
  for (const char* part : {".weight", ".bias"}) {
    const formats::StoredTensor& tensor = saved.tensors().at(std::string(from) + part);
    specs.push_back({to + part, DType::f32, tensor.shape});
    values.push_back(tensor.bytes);
  }
  formats::SafetensorsWriter writer(module / formats::kWeightsFile, specs);
  for (const auto bytes : values) writer.write(bytes);
  writer.commit();
}

}  // namespace

void write_sentence_modules(const fs::path& folder, const Settings& settings) {
  if (settings.head != Head::mean_norm) return;
  const auto saved = formats::Checkpoint::open_file(folder / formats::kWeightsFile);
  const Index width = saved.tensors().at(std::string(kHeadNorm) + ".weight").shape.at(0);
  Json modules = Json::array();
  const auto add = [&](std::string_view type, std::string_view path, std::string_view file,
                       const Json& config) {
    modules.push_back({{"idx", modules.size()},
                       {"name", std::to_string(modules.size())},
                       {"path", path},
                       {"type", "sentence_transformers.models." + std::string(type)}});
    fs::create_directories(folder / path);
    write_json(folder / path / file, config);
  };
  const auto& [pooling, norm, output] = kModuleFolders;
  add("Transformer", "", kEncoderConfigFile,
      {{"max_seq_length", settings.max_length}, {"do_lower_case", false}});
  add("Pooling", pooling, formats::kConfigFile,
      {{"word_embedding_dimension", width}, {"pooling_mode_mean_tokens", true}});
  add("LayerNorm", norm, formats::kConfigFile, {{"dimension", width}});
  add("Dense", output, formats::kConfigFile,
      {{"in_features", width},
       {"out_features", settings.outputs()},
       {"bias", true},
       {"activation_function", "torch.nn.modules.linear.Identity"}});
  write_layer(saved, kHeadNorm, "norm", folder / norm);
  write_layer(saved, head_layout(kBert, Head::mean_norm).output, "linear", folder / output);
  write_json(folder / kModulesFile, modules);
}

bool is_sentence_module(const fs::path& entry) {
  const std::string name = entry.filename().string();
  const bool named = name == kModulesFile || name == kEncoderConfigFile ||
                     std::ranges::find(kModuleFolders, name) != kModuleFolders.end();
  return named && fs::exists(entry.parent_path() / kModuleFolders.back());
}

}  // namespace tamis::model
