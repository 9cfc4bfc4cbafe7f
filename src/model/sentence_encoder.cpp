#include "model/sentence_encoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "base/notes.hpp"
#include "formats/module_list.hpp"

namespace tamis::model {
namespace {

// In the order of PoolingMode: the present name, and the old config's key.
constexpr auto kPoolingModes = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"cls", "pooling_mode_cls_token"},
     {"max", "pooling_mode_max_tokens"},
     {"mean", "pooling_mode_mean_tokens"},
     {"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
     {"weightedmean", "pooling_mode_weightedmean_tokens"},
     {"lasttoken", "pooling_mode_lasttoken"}});

constexpr auto kDenseActivations = std::to_array<std::pair<std::string_view, double (*)(double)>>(
    {{".Identity", [](double x) { return x; }},
     {".Tanh", [](double x) { return std::tanh(x); }},
     {".ReLU", [](double x) { return std::max(x, 0.0); }},
     {".GELU", [](double x) { return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2; }},
     {".Sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }},
     {".SiLU", [](double x) { return x / (1 + std::exp(-x)); }}});

struct ModuleConfig {
  ModuleConfig(const fs::path& file, bool required)
      : json(required ? read_json_object(file) : read_json_if_present(file)), fields(json, file.string()) {}

  Json json;
  JsonFields fields;
};

Vectors read_module_tensor(const formats::Checkpoint& weights, std::string_view name, Index rows,
                           Index cols) {
  const formats::StoredTensor* tensor = weights.find(name);
  const std::vector<Index> shape = rows == 0 ? std::vector{cols} : std::vector{rows, cols};
  if (tensor == nullptr || !tensor->dtype || tensor->dtype == DType::i8 || tensor->shape != shape)
    refuse("{}: {} is missing, or does not fit the module before it", weights.path().string(), name);
  Vectors values = Vectors::zeros(std::max<Index>(rows, 1), cols);
  weights.read_floats(Matrix::over(tensor->bytes.data(), *tensor->dtype, values.size(), cols),
                      values.values.data());
  return values;
}

void read_pooling(const JsonFields& config, SentenceEncoder& encoder) {
  std::vector<std::string> names;
  if (const Json* mode = config.find("pooling_mode")) {
    names = mode->is_string() ? std::vector{mode->get<std::string>()} : config.strings("pooling_mode");
  } else {
    for (const auto& [name, key] : kPoolingModes) {
      if (config.boolean(key).value_or(false)) names.emplace_back(name);
    }
  }
  if (names.empty()) names = {"mean"};
  if (names.size() > kPoolingModes.size()) refuse("{}: has more pooling modes than exist", config.where());
  encoder.pooling.clear();
  for (const std::string& name : names) {
    const auto* found = std::ranges::find(kPoolingModes, name, [](const auto& mode) { return mode.first; });
    if (found == kPoolingModes.end())
      refuse("{}: the pooling mode {} is not implemented", config.where(), in_quotes(name));
    encoder.pooling.push_back(static_cast<PoolingMode>(found - kPoolingModes.begin()));
  }
  encoder.pools_prompt = config.boolean("include_prompt").value_or(true);
  encoder.info.width *= static_cast<int>(names.size());
  encoder.info.pooling = fmt::to_string(fmt::join(names, "+"));
}

VectorModule read_vector_module(const formats::ListedModule& listed, const fs::path& folder, int& width) {
  const ModuleConfig file(folder / formats::kConfigFile, listed.has_weights());
  const JsonFields& config = file.fields;
  const ConfigReader reader(config);
  for (const char* key : {"module_input_name", "module_output_name"})
    reader.require_value(key, "sentence_embedding");
  if (!listed.has_weights()) return {};
  const auto weights = formats::Checkpoint::open(formats::weights_in(folder));
  if (listed.type == "LayerNorm") {
    return {.kind = VectorModule::Kind::layer_norm,
            .weight = read_module_tensor(weights, "norm.weight", 0, width),
            .bias = read_module_tensor(weights, "norm.bias", 0, width).values};
  }
  const Index outputs = reader.size("out_features", 0);
  const std::string name = config.string("activation_function").value_or("torch.nn.Tanh");
  const auto* activation = std::ranges::find_if(kDenseActivations, [&](const auto& one) {
    return name.starts_with("torch.") && name.ends_with(one.first);
  });
  if (activation == kDenseActivations.end()) reader.not_implemented("the activation " + in_quotes(name));
  VectorModule dense{.kind = VectorModule::Kind::dense,
                     .weight = read_module_tensor(weights, "linear.weight", outputs, width),
                     .bias = reader.flag("bias", true)
                                 ? read_module_tensor(weights, "linear.bias", 0, outputs).values
                                 : std::vector<float>(outputs),
                     .activation = activation->second,
                     .adds_input = reader.flag("use_residual", false)};
  if (dense.adds_input && outputs != width)
    dense.projection = read_module_tensor(weights, "residual.weight", outputs, width);
  width = static_cast<int>(outputs);
  return dense;
}

void read_encoder_config(const fs::path& folder, SentenceEncoder& encoder, Observer* observer) {
  const auto* name = std::ranges::find_if(formats::kEncoderConfigFiles,
                                          [&](std::string_view one) { return fs::exists(folder / one); });
  if (name == formats::kEncoderConfigFiles.end()) return;
  const ModuleConfig file(folder / *name, true);
  const JsonFields& config = file.fields;
  const ConfigReader reader(config);
  reader.require_value("transformer_task", "feature-extraction");
  reader.require_value("module_output_name", "token_embeddings");
  if (config.find("max_seq_length") != nullptr)
    encoder.info.max_length = static_cast<int>(reader.size("max_seq_length", 0, INT32_MAX));
  encoder.lower_case = reader.flag("do_lower_case", false);
  for (const char* key :
       {"processing_kwargs", "tokenizer_args", "processor_kwargs", "model_args", "model_kwargs",
        "config_args", "config_kwargs", "query_length", "document_length", "query_expansion"}) {
    if (const Json* value = config.find(key); value != nullptr && !value->empty())
      warn(observer, "{}: {} is not implemented, and is not applied", config.where(), key);
  }
}

void read_prompts(const JsonFields& config, EmbeddingInfo& info) {
  if (const Json* prompts = config.find("prompts")) {
    const JsonFields texts(*prompts, config.where());
    for (const auto& item : prompts->items())
      info.prompts[item.key()] = texts.string(item.key()).value_or("");
  }
  info.default_prompt = config.string("default_prompt_name").value_or("");
  if (!info.default_prompt.empty() && !info.prompts.contains(info.default_prompt))
    refuse("{}: default_prompt_name {} is not among its prompts", config.where(),
           in_quotes(info.default_prompt));
}

// Earlier releases downloaded the list of modules at most, and the Hub may be out of reach now.
bool lacks_downloads(const Source& source) {
  if (source.commit.empty()) return false;
  if (!source.has_modules) return source.name.starts_with("sentence-transformers/");
  return std::ranges::any_of(formats::read_module_list(source.folder), [&](const formats::ListedModule& one) {
    return one.type == "Pooling" && !fs::exists(source.folder / one.path / formats::kConfigFile);
  });
}

}  // namespace

SentenceEncoder read_sentence_encoder(const Source& source, Observer* observer) {
  SentenceEncoder encoder{.info = {.width = static_cast<int>(source.config.hidden)}};
  const fs::path& folder = source.folder;
  if (!source.settings.head && lacks_downloads(source)) {
    warn(observer,
         "{}: the cache lacks its files of sentence-transformers, so an embedding is the plain mean; load it "
         "once with the Hub in reach",
         source.name);
    return encoder;
  }
  if (!source.has_modules) return encoder;
  const std::string where = (folder / formats::kModuleListFile).string();
  const std::vector<formats::ListedModule> listed = formats::read_module_list(folder);
  // A cross-encoder lists its encoder alone, and that has the head.
  if (source.settings.head && listed.size() == 1) return encoder;
  for (std::size_t number = 0; number < listed.size(); ++number) {
    const auto& [type, path] = listed[number];
    if (number == 0 && type == "Transformer" && path.empty()) {
      read_encoder_config(folder, encoder, observer);
    } else if (number == 1 && type == "Pooling") {
      read_pooling(ModuleConfig(folder / path / formats::kConfigFile, true).fields, encoder);
    } else if (number > 1 && (listed[number].has_weights() || type == "Normalize")) {
      encoder.modules.push_back(read_vector_module(listed[number], folder / path, encoder.info.width));
    } else if (number < 2 || type != "Dropout") {
      refuse("{}: the module {} is not implemented as number {}", where, in_quotes(type), number);
    }
  }
  if (listed.size() == 1) refuse("{}: has no Pooling module", where);
  const ModuleConfig file(folder / formats::kSentenceConfigFile, false);
  const JsonFields& config = file.fields;
  read_prompts(config, encoder.info);
  const Index kept = ConfigReader(config).size("truncate_dim", encoder.info.width, INT32_MAX);
  encoder.info.width = std::min(encoder.info.width, static_cast<int>(kept));
  encoder.info.has_modules = true;
  return encoder;
}

void copy_sentence_files(const Source& source, const fs::path& folder) {
  if (!source.has_modules) return;
  const auto copy = [&](const fs::path& name) {
    if (!fs::is_regular_file(source.folder / name)) return;
    fs::create_directories((folder / name).parent_path());
    write_file(folder / name, read_file(source.folder / name));
  };
  std::ranges::for_each(formats::kEncoderConfigFiles, copy);
  for (const std::string_view name : {formats::kModuleListFile, formats::kSentenceConfigFile,
                                      formats::kSetFitHeadFile, formats::kSetFitConfigFile})
    copy(name);
  for (const formats::ListedModule& module : formats::read_module_list(source.folder)) {
    if (module.path.empty() || !fs::is_directory(source.folder / module.path)) continue;
    for (const fs::directory_entry& entry : fs::directory_iterator(source.folder / module.path))
      copy(module.path / entry.path().filename());
  }
}

}  // namespace tamis::model
