#include "convert/writers.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "formats/tf_bundle.hpp"
#include "model/sentence_encoder.hpp"
#include "model/sentence_modules.hpp"
#include "model/weights.hpp"
#include "text/tables.hpp"

namespace tamis::conversion {
namespace {

bool is_roberta(const model::Source& source) { return source.config.positions_follow_padding; }

// From a name of the tensor table, such as encoder.layer.0.output.dense.weight.
std::string tensorflow_name(std::string name, model::Role role) {
  if (name.starts_with("classifier.")) return role == model::Role::bias ? "output_bias" : "output_weights";
  name.erase(name.rfind('.'));
  if (name.starts_with("encoder.layer.")) name[name.find('.', name.find("layer"))] = '_';
  std::ranges::replace(name, '.', '/');
  if (role == model::Role::weight) name += "/kernel";
  if (role == model::Role::gain) name += "/gamma";
  if (role == model::Role::bias) name += name.ends_with("LayerNorm") ? "/beta" : "/bias";
  return "bert/" + name;
}

void require_tensorflow_layout(const infer::OpenedModel& opened) {
  const model::Source& source = opened.source;
  if (source.family->declare != model::kBert.declare)
    refuse("{}: Google's layout and keras_roberta's have no {}; convert it to hf, torch or onnx", source.name,
           source.family->model_type);
  const std::optional<Head> head = source.settings.head;
  if (!head || (head == Head::standard && !is_roberta(source))) return;
  refuse(
      "{}: {} layout has no place for its {} head ({}); leave that out with @encoder_only, or convert to hf, "
      "torch or onnx",
      source.name, is_roberta(source) ? "keras_roberta's" : "Google's", model::name_of(*head),
      model::head_layout(*source.family, *head).output);
}

// Calibration, the length limit and Tamis's own heads live in tamis.json.
void write_settings(const model::Source& source, const fs::path& folder) {
  if (source.settings.head &&
      (fs::exists(source.folder / model::kSettingsFile) || source.settings.max_length > 0))
    model::write_settings_file(folder, source.settings);
}

}  // namespace

std::vector<formats::NamedTensor> transformers_tensors(const model::Network& network, bool with_unused) {
  std::vector<formats::NamedTensor> tensors;
  for (const model::TensorEntry& entry : network.tensors().entries()) {
    for (Index part = 0; part < std::ssize(entry.stored) && (with_unused || !entry.section.carried); ++part)
      tensors.push_back({saved_name(network, entry, part), entry.part_shape(), entry.stored[part]});
  }
  return tensors;
}

std::vector<formats::NamedTensor> tensorflow_tensors(const infer::OpenedModel& model) {
  require_tensorflow_layout(model);
  std::vector<formats::NamedTensor> tensors;
  for (const model::TensorEntry& entry : model.network.tensors().entries()) {
    if (entry.section.carried && is_roberta(model.source)) continue;
    for (std::size_t part = 0; part < entry.stored.size(); ++part) {
      formats::NamedTensor& tensor = tensors.emplace_back(formats::NamedTensor{
          tensorflow_name(entry.names[part], entry.role), entry.part_shape(), entry.stored[part]});
      tensor.transposed = tensor.name.ends_with("/kernel");
      if (tensor.transposed) std::ranges::reverse(tensor.shape);
    }
  }
  return tensors;
}

void write_transformers_folder(const infer::OpenedModel& model, const fs::path& folder) {
  const model::Source& source = model.source;
  save_weights(model.network, folder / formats::kWeightsFile);
  write_config_file(folder, *source.config_json, *source.family, source.settings);
  source.tokenizer.save(folder);
  write_settings(source, folder);
  model::write_sentence_modules(folder, source.settings);
  model::copy_sentence_files(source, folder);
}

void write_tensorflow_folder(const infer::OpenedModel& model, const fs::path& folder) {
  const model::Source& source = model.source;
  const model::Config& sizes = source.config;
  std::vector<formats::NamedTensor> tensors = tensorflow_tensors(model);
  // Readers of this layout know none of transformers' defaults.
  Json config = {{"num_hidden_layers", sizes.layers},
                 {"hidden_size", sizes.hidden},
                 {"num_attention_heads", sizes.heads},
                 {"intermediate_size", sizes.intermediate},
                 {"vocab_size", sizes.vocabulary},
                 {"max_position_embeddings", sizes.positions},
                 {"type_vocab_size", sizes.token_types},
                 {"hidden_act", "gelu"},
                 {"hidden_dropout_prob", 0.1},
                 {"attention_probs_dropout_prob", 0.1},
                 {"initializer_range", 0.02},
                 {"layer_norm_eps", 1e-12}};
  config.update(saved_config(*source.config_json, *source.family, source.settings));

  // keras_roberta's network wants two token types, and RoBERTa's one must serve as both.
  std::vector<float> both_types;
  if (is_roberta(source) && sizes.token_types == 1) {
    formats::NamedTensor& table =
        *std::ranges::find(tensors, "bert/embeddings/token_type_embeddings", &formats::NamedTensor::name);
    const std::vector<float> row = table.floats();
    for (int copy = 0; copy < 2; ++copy) both_types.insert(both_types.end(), row.begin(), row.end());
    table.values = Matrix::over(both_types.data(), DType::f32, 2, sizes.hidden);
    config["type_vocab_size"] = table.shape[0] = 2;
  }

  const std::string prefix = "bert_model.ckpt";
  formats::write_bundle(folder / prefix, tensors);
  write_file(folder / "checkpoint", fmt::format("model_checkpoint_path: \"{}\"\n", prefix));
  write_json(folder / formats::kGoogleConfigFile, config);
  // Before the tokenizer's files, so that they are not sealed: this layout can do without them.
  write_settings(source, folder);
  source.tokenizer.save(folder);
  text::write_older_files(source.tokenizer.tables(), folder);
  const fs::path pieces = source.folder / "sentencepiece.bpe.model";
  if (fs::exists(pieces)) write_file(folder / pieces.filename(), read_file(pieces));
}

}  // namespace tamis::conversion
