// Brings Google's and keras_roberta's names and settings to transformers'.
#include "model/layouts.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/notes.hpp"
#include "formats/tf_bundle.hpp"
#include "model/family.hpp"

namespace tamis::model {
namespace {

// Many a "RoBERTa" is BERT with another training, and its vocab.txt gives that away.
std::string infer_family(const fs::path& folder, const std::string& where, Observer& observer) {
  const auto has = [&](const char* name) { return fs::exists(folder / name); };
  const bool multilingual = has("sentencepiece.bpe.model");
  const bool roberta = multilingual || has("dict.txt") || has("vocab.json");
  if (has("vocab.txt") == roberta) {
    refuse(
        R"({}: neither it nor the vocabulary files tell the family; add "model_type": "bert", "roberta" or "xlm-roberta" to it)",
        where);
  }
  std::string family = multilingual ? "xlm-roberta" : roberta ? "roberta" : "bert";
  note(&observer, R"(the family is {}, by its vocabulary files ("model_type" in {} sets another))", family,
       formats::kGoogleConfigFile);
  return family;
}

// Empty for a variable outside the encoder and the classifier.
std::string transformers_name(std::string name, std::string_view prefix) {
  if (name == "output_weights") return "classifier.weight";
  if (name == "output_bias") return "classifier.bias";
  if (name.starts_with("encoder/bert/") || name.starts_with("decoder/bert/"))
    name.erase(0, name.find('/') + 1);
  if (!name.starts_with("bert/") || is_tensorflow_training_state(name)) return {};
  name.replace(0, name.find('/') + 1, prefix);
  std::ranges::replace(name, '/', '.');
  if (const std::size_t at = name.find(".layer_"); at != std::string::npos) name.replace(at, 7, ".layer.");
  if (name.ends_with("_embeddings")) return name + ".weight";
  return name.ends_with(".kernel") ? name.substr(0, name.rfind('.')) + ".weight" : name;
}

// keras_roberta's network wants two token types, and RoBERTa has one.
void merge_equal_token_types(const formats::Checkpoint& checkpoint, formats::StoredTensor& table,
                             Json& config) {
  const std::size_t half = table.bytes.size() / 2;
  if (table.shape.size() != 2 || table.shape[0] != 2 ||
      checkpoint.read(table.bytes.first(half)) != checkpoint.read(table.bytes.last(half)))
    return;
  table.bytes = table.bytes.first(half);
  config["type_vocab_size"] = table.shape[0] = 1;
}

}  // namespace

bool is_tensorflow_training_state(const std::string& name) {
  const std::string_view last = std::string_view(name).substr(name.rfind('/') + 1);
  return last.starts_with("adam_") || last.starts_with("Adam") || last == "global_step" ||
         last.ends_with("_power");
}

std::pair<Json, std::string> read_older_config(const fs::path& folder, Observer& observer) {
  const std::string where = formats::older_config_in(folder).string();
  Json config = read_json_object(where);
  if (!config.contains("model_type")) config["model_type"] = infer_family(folder, where, observer);
  return {std::move(config), where};
}

StoredModel read_tensorflow(const fs::path& index, const fs::path& folder, Observer& observer) {
  auto [config_json, config_where] = read_older_config(folder, observer);
  Json& config = config_json;
  const std::string& where = config_where;
  const Family& family = find_family(JsonFields(config, where));
  const bool roberta = family.tensor_prefix == kRoberta.tensor_prefix;
  if (roberta) config.emplace("layer_norm_eps", 1e-5);

  const auto new_name = [&](const std::string& name) {
    return transformers_name(name, family.tensor_prefix);
  };
  formats::Checkpoint checkpoint =
      formats::open_bundle(index, [&](const std::string& name) { return !new_name(name).empty(); });
  checkpoint.translate([&](const std::string& stored_name, formats::StoredTensor tensor) {
    const std::string name = new_name(stored_name);
    if (name.empty()) return checkpoint.add("tensorflow/" + stored_name, std::move(tensor));
    if (stored_name.ends_with("/kernel") && tensor.shape.size() == 2 && tensor.dtype) {
      const std::span<std::byte> turned = checkpoint.keep(tensor.bytes.size());
      formats::transpose_elements(checkpoint.read(tensor.bytes), tensor.shape[0], tensor.shape[1], turned);
      tensor.bytes = turned;
      std::swap(tensor.shape[0], tensor.shape[1]);
    }
    if (roberta && stored_name.ends_with("/token_type_embeddings"))
      merge_equal_token_types(checkpoint, tensor, config);
    if (name == "classifier.weight" && !tensor.shape.empty()) config.emplace("num_labels", tensor.shape[0]);
    checkpoint.add(name, std::move(tensor));
  });
  if (std::ranges::none_of(checkpoint.tensors(),
                           [&](const auto& item) { return item.first.starts_with(family.tensor_prefix); }))
    refuse("{}: has no variable under bert/, so it is not in Google's layout or keras_roberta's",
           index.string());
  // The weights alone say whether there is a classifier.
  config.erase("architectures");
  return {std::make_shared<const Json>(std::move(config)), where, std::move(checkpoint)};
}

}  // namespace tamis::model
