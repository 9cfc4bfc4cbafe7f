// Brings fairseq's names and settings to transformers'.
#include "model/layouts.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "base/notes.hpp"
#include "text/tables.hpp"
#include "text/unicode.hpp"

namespace tamis::model {
namespace {

using formats::Pickled;
using NamePair = std::pair<std::string_view, std::string_view>;

constexpr std::string_view kHeadsPrefix = "classification_heads.";

constexpr auto kFairseqEmbeddings = std::to_array<NamePair>({{"embed_tokens.", "word_embeddings."},
                                                             {"embed_positions.", "position_embeddings."},
                                                             {"emb_layer_norm.", "LayerNorm."},
                                                             {"layernorm_embedding.", "LayerNorm."}});
constexpr auto kFairseqLayer =
    std::to_array<NamePair>({{"self_attn.q_proj.", "attention.self.query."},
                             {"self_attn.k_proj.", "attention.self.key."},
                             {"self_attn.v_proj.", "attention.self.value."},
                             {"self_attn.out_proj.", "attention.output.dense."},
                             {"self_attn_layer_norm.", "attention.output.LayerNorm."},
                             {"fc1.", "intermediate.dense."},
                             {"fc2.", "output.dense."},
                             {"final_layer_norm.", "output.LayerNorm."}});

bool strip_prefix(std::string_view& name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return false;
  name.remove_prefix(prefix.size());
  return true;
}

// The settings are in `args`, or from late 2020 in `cfg`.
class FairseqSettings {
 public:
  explicit FairseqSettings(const Pickled& saved) {
    const Pickled* cfg = saved.find("cfg");
    for (const char* group : {"model", "task", "criterion"})
      places_.push_back(cfg != nullptr ? cfg->find(group) : nullptr);
    places_.push_back(saved.find("args"));
  }

  Json get(std::string_view key, Json fallback = {}) const {
    for (const Pickled* place : places_) {
      const Pickled* value = place != nullptr ? place->find(key) : nullptr;
      if (value == nullptr) continue;
      if (value->kind == Pickled::Kind::integer) return value->integer;
      if (value->kind == Pickled::Kind::real) return value->real;
      if (value->kind == Pickled::Kind::text && text::is_utf8(value->text)) return value->text;
    }
    return fallback;
  }

  std::string name(std::string_view key, const std::string& fallback) const {
    const Json value = get(key);
    return value.is_string() ? value.get<std::string>() : fallback;
  }

 private:
  std::vector<const Pickled*> places_;
};

class FairseqReader {
 public:
  FairseqReader(const Pickled& saved, formats::Checkpoint& checkpoint)
      : settings_(saved), checkpoint_(checkpoint), where_(checkpoint.path().string()) {}

  Json read(const fs::path& folder, const std::optional<std::string>& wanted_head, Observer& observer) {
    if (!has_encoder_tensor("embed_tokens.weight")) {
      refuse("{}: is a fairseq {} model, not a RoBERTa or XLM-R encoder", where_,
             in_quotes(settings_.name("arch", settings_.name("_name", "unnamed"))));
    }
    if (has_encoder_tensor("layernorm_embedding.weight") && settings_.get("no_scale_embedding") == 0)
      refuse("{}: models that scale their embeddings are not implemented", where_);
    head_ = choose_head(wanted_head);
    checkpoint_.translate(
        [&](const std::string& name, formats::StoredTensor tensor) { place(name, std::move(tensor)); });

    const std::int64_t width = size_of_axis("embeddings.word_embeddings.weight", 1);
    if (width < 1 || width > 1 << 16) refuse_damaged(where_, "its hidden size is impossible");
    // fairseq has no token types, which transformers expresses as one that adds nothing.
    checkpoint_.add("roberta.embeddings.token_type_embeddings.weight",
                    {DType::f32, "F32", {1, width}, checkpoint_.keep(width * sizeof(float))});
    Json config = encoder_config(fs::exists(folder / "sentencepiece.bpe.model"));
    check_dictionary(formats::dictionary_in(folder), observer);
    if (!head_.empty()) describe_head(folder, config, observer);
    return config;
  }

 private:
  bool has_encoder_tensor(const std::string& name) const {
    return checkpoint_.find("decoder.sentence_encoder." + name) != nullptr ||
           checkpoint_.find("encoder.sentence_encoder." + name) != nullptr;
  }

  std::string choose_head(const std::optional<std::string>& wanted) const {
    std::set<std::string> found;
    for (const auto& [stored_name, tensor] : checkpoint_.tensors()) {
      std::string_view name = stored_name;
      if (strip_prefix(name, kHeadsPrefix)) found.emplace(name.substr(0, name.find('.')));
    }
    const std::vector<std::string> names(found.begin(), found.end());
    if (wanted && !wanted->empty() && !found.contains(*wanted))
      refuse("{}: has no head called {}; it has {}", where_, in_quotes(*wanted),
             names.empty() ? "none" : quoted_list(names));
    if (wanted) return *wanted;
    if (names.size() > 1)
      refuse("{}: has several heads, {}; choose one with `tamis convert --head NAME`", where_,
             quoted_list(names));
    return names.empty() ? "" : names.front();
  }

  // What belongs to neither the encoder nor the chosen head keeps its name.
  void place(const std::string& stored_name, formats::StoredTensor tensor) {
    std::string_view name = stored_name;
    if (!head_.empty() && strip_prefix(name, fmt::format("{}{}.", kHeadsPrefix, head_)))
      return checkpoint_.add(fmt::format("classifier.{}", name), std::move(tensor));
    const bool in_encoder =
        strip_prefix(name, "decoder.sentence_encoder.") || strip_prefix(name, "encoder.sentence_encoder.");
    if (!in_encoder || name == "version") return checkpoint_.add("fairseq/" + stored_name, std::move(tensor));
    for (const auto& [theirs, ours] : kFairseqEmbeddings) {
      if (strip_prefix(name, theirs))
        return checkpoint_.add(fmt::format("roberta.embeddings.{}{}", ours, name), std::move(tensor));
    }
    if (strip_prefix(name, "layers.")) {
      const std::string layer = fmt::format("roberta.encoder.layer.{}.", name.substr(0, name.find('.')));
      name.remove_prefix(name.find('.') + 1);
      layers_.insert(layer);
      // Releases of 2022 keep spare copies, such as fc1_weight, for a faster way of predicting.
      if (name.find('.') == std::string_view::npos && (name.ends_with("_weight") || name.ends_with("_bias")))
        return checkpoint_.add("fairseq/" + stored_name, std::move(tensor));
      if (strip_prefix(name, "self_attn.in_proj_")) return split_stacked(layer, name, tensor);
      for (const auto& [theirs, ours] : kFairseqLayer) {
        if (strip_prefix(name, theirs))
          return checkpoint_.add(fmt::format("{}{}{}", layer, ours, name), std::move(tensor));
      }
    }
    refuse("{}: the tensor {} has no place in a RoBERTa encoder{}", where_, in_quotes(stored_name),
           name.starts_with("layer_norm.") ? "; models that normalize before each block are not implemented"
                                           : "");
  }

  void split_stacked(const std::string& layer, std::string_view kind, const formats::StoredTensor& stacked) {
    if (stacked.shape.empty() || stacked.shape[0] % 3 != 0)
      refuse("{}: {} is not queries, keys and values stacked", where_, in_quotes(stacked.origin));
    for (std::size_t third = 0; third < 3; ++third) {
      formats::StoredTensor part = stacked;
      part.shape[0] /= 3;
      part.bytes = stacked.bytes.subspan(third * stacked.bytes.size() / 3, stacked.bytes.size() / 3);
      checkpoint_.add(fmt::format("{}{}{}", layer, kFairseqLayer.at(third).second, kind), std::move(part));
    }
  }

  std::int64_t size_of_axis(const std::string& name, std::size_t axis) const {
    const formats::StoredTensor* tensor =
        checkpoint_.find(name.starts_with("classifier.") ? name : "roberta." + name);
    if (tensor == nullptr || tensor->shape.size() != 2) refuse("{}: has no matrix for {}", where_, name);
    return tensor->shape[axis];
  }

  Json encoder_config(bool multilingual) const {
    const Json heads = settings_.get("encoder_attention_heads");
    if (heads.is_null())
      refuse("{}: its settings lack encoder_attention_heads, which no tensor shows", where_);
    const std::string activation = settings_.name("activation_fn", "gelu");
    return {
        {"model_type", multilingual ? "xlm-roberta" : "roberta"},
        {"num_hidden_layers", layers_.size()},
        {"hidden_size", size_of_axis("embeddings.word_embeddings.weight", 1)},
        {"num_attention_heads", heads},
        {"intermediate_size", size_of_axis("encoder.layer.0.intermediate.dense.weight", 0)},
        {"vocab_size", size_of_axis("embeddings.word_embeddings.weight", 0)},
        {"max_position_embeddings", size_of_axis("embeddings.position_embeddings.weight", 0)},
        {"type_vocab_size", 1},
        {"bos_token_id", 0},
        {"pad_token_id", 1},
        {"eos_token_id", 2},
        {"layer_norm_eps", 1e-5},
        {"hidden_act", activation == "gelu_accurate" || activation == "gelu_fast" ? "gelu_new" : activation},
        {"hidden_dropout_prob", settings_.get("dropout", 0.1)},
        {"attention_probs_dropout_prob", settings_.get("attention_dropout", 0.1)}};
  }

  void check_dictionary(const fs::path& file, Observer& observer) const {
    if (!fs::exists(file)) return;
    std::vector<std::string> symbols = text::read_dictionary(file);
    std::erase(symbols, "<mask>");
    // With the four special tokens before them, and <mask> after.
    const std::int64_t tokens = std::ssize(symbols) + 5;
    if (const std::int64_t rows = size_of_axis("embeddings.word_embeddings.weight", 0); rows > tokens)
      warn(&observer, "{} gives {} tokens, and the model has {}; it may be cut short, or another model's",
           file.string(), tokens, rows);
  }

  // fairseq numbers labels by their frequency, so "1" may well be label 0. Only label/dict.txt tells.
  void describe_head(const fs::path& folder, Json& config, Observer& observer) const {
    if (const std::string activation = settings_.name("pooler_activation_fn", "tanh"); activation != "tanh")
      refuse("{}: a head with the activation {} is not implemented; only tanh is", where_,
             in_quotes(activation));
    const std::int64_t count = size_of_axis("classifier.out_proj.weight", 0);
    config["architectures"] = {"RobertaForSequenceClassification"};
    config["num_labels"] = count;
    config["classifier_dropout"] = settings_.get("pooler_dropout", 0);
    const fs::path names_file = folder / "label" / "dict.txt";
    if (count == 1 || settings_.get("regression_target") == 1) {
      config["problem_type"] = "regression";
    } else if (fs::exists(names_file)) {
      const std::vector<std::string> names = text::read_dictionary(names_file);
      if (std::ssize(names) < count)
        refuse("{}: has {} for a head of {}", names_file.string(), counted(names.size(), "label"), count);
      for (std::int64_t id = 0; id < count; ++id) config["id2label"][std::to_string(id)] = names[id];
    } else {
      warn(&observer,
           "{} is missing, so the labels have only fairseq's numbers, which go by frequency; copy "
           "it from the training data",
           names_file.string());
    }
  }

  FairseqSettings settings_;
  formats::Checkpoint& checkpoint_;
  std::string where_;
  std::string head_;
  std::set<std::string> layers_;
};

}  // namespace

bool is_fairseq(const Pickled& saved) {
  return saved.find("model") != nullptr && (saved.find("args") != nullptr || saved.find("cfg") != nullptr);
}

StoredModel read_fairseq(formats::TorchFile& file, const fs::path& folder,
                         const std::optional<std::string>& head, Observer& observer) {
  formats::Checkpoint checkpoint = file.take_tensors();
  auto config =
      std::make_shared<const Json>(FairseqReader(file.root(), checkpoint).read(folder, head, observer));
  std::string where = checkpoint.path().string();
  return {std::move(config), std::move(where), std::move(checkpoint)};
}

}  // namespace tamis::model
