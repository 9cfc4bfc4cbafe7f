// ModernBERT, and so mmBERT and Ettin: pre-norm, with rotary positions, a gated feed-forward part, and layers
// that attend only to a window.
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/joined.hpp"
#include "base/json.hpp"
#include "model/family.hpp"

namespace tamis::model {
namespace {

constexpr std::string_view kLayerTypes = "layer_types";
constexpr std::string_view kGlobalLayer = "full_attention";
constexpr std::string_view kLocalLayer = "sliding_attention";

// transformers 5 writes it in rope_parameters, and transformers 4 under `older_key`.
float rotary_base(const ConfigReader& reader, std::string_view kind, std::string_view older_key,
                  double usual) {
  const JsonFields& fields = reader.fields();
  double base = fields.number(older_key).value_or(usual);
  const auto read = [&](const Json* settings, std::string_view key) {
    if (settings == nullptr) return;
    const JsonFields own(*settings, joined(fields.where(), ", ", key));
    for (const char* type : {"rope_type", "type"}) ConfigReader(own).require_value(type, "default");
    base = own.number("rope_theta").value_or(base);
  };
  if (const Json* all = fields.find("rope_parameters"))
    read(JsonFields(*all, joined(fields.where(), ", rope_parameters")).find(kind), "rope_parameters");
  read(fields.find("rope_scaling"), "rope_scaling");
  if (base < 1 || base > 1e30)
    refuse("{}: the rope_theta of {} is {}, and must be at least 1", fields.where(), kind, base);
  return static_cast<float>(base);
}

std::vector<RotaryLayer> read_rotary_layers(const ConfigReader& reader, Index count) {
  const JsonFields& fields = reader.fields();
  const RotaryLayer global{rotary_base(reader, kGlobalLayer, "global_rope_theta", 160'000)};
  // To transformers 4, a null says that local layers have the global base.
  const bool same_base =
      fields.object().contains("local_rope_theta") && fields.find("local_rope_theta") == nullptr;
  const Index window = fields.find("sliding_window") != nullptr ? reader.size("sliding_window", 0)
                                                                : reader.size("local_attention", 128) / 2;
  const RotaryLayer local{
      rotary_base(reader, kLocalLayer, "local_rope_theta", same_base ? global.base : 10'000), window};
  std::vector<std::string> kinds = fields.strings(kLayerTypes);
  for (Index layer = 0; fields.find(kLayerTypes) == nullptr && layer < count; ++layer)
    kinds.emplace_back(layer % reader.size("global_attn_every_n_layers", 3) == 0 ? kGlobalLayer
                                                                                 : kLocalLayer);
  if (std::ssize(kinds) != count)
    refuse("{}: {} lists {} layers of {}", fields.where(), kLayerTypes, kinds.size(), count);
  std::vector<RotaryLayer> layers;
  for (const std::string& kind : kinds) {
    if (kind != kGlobalLayer && kind != kLocalLayer)
      reader.not_implemented(joined(kLayerTypes, ' ', in_quotes(kind)));
    layers.push_back(kind == kGlobalLayer ? global : local);
  }
  return layers;
}

Config read_modernbert_config(const ConfigReader& reader) {
  const JsonFields& fields = reader.fields();
  const Index layers = reader.size("num_hidden_layers", 22, 1024);
  const bool takes_mean = fields.string("classifier_pooling") == "mean";
  if (!takes_mean && fields.string("classifier_pooling").value_or("cls") != "cls")
    reader.not_implemented("a classifier_pooling other than cls or mean");
  reader.require_off("is_causal");
  Config config{.layers = layers,
                .hidden = reader.size("hidden_size", 768),
                .heads = reader.size("num_attention_heads", 12),
                .intermediate = reader.size("intermediate_size", 1152),
                .vocabulary = reader.size("vocab_size", 50368, Index{1} << 24U),
                .positions = reader.size("max_position_embeddings", 8192),
                .padding_id = reader.token_id("pad_token_id", 50283),
                .epsilon = reader.fraction("norm_eps", 1e-5F),
                .activation = reader.activation("hidden_activation"),
                .dropout = reader.fraction("mlp_dropout", 0),
                .attention_dropout = reader.fraction("attention_dropout", 0),
                .head_dropout = reader.fraction("classifier_dropout", 0),
                .initial_deviation = reader.fraction("initializer_range", 0.02F),
                .absolute_positions = false,
                .rotary_layers = read_rotary_layers(reader, layers),
                .gated = true,
                .attention_bias = reader.flag("attention_bias", false),
                .feed_forward_bias = reader.flag("mlp_bias", false),
                .norm_bias = reader.flag("norm_bias", false),
                .embedding_dropout = reader.fraction("embedding_dropout", 0),
                .head_takes_mean = takes_mean,
                .head_dense_bias = reader.flag("classifier_bias", false),
                .head_activation = reader.activation("classifier_activation")};
  reader.require_number("head_dim", config.hidden / config.heads);
  if (config.hidden % (2 * config.heads) == config.heads)
    refuse("{}: rotary positions need heads of an even size, and these have {}", fields.where(),
           config.hidden / config.heads);
  return config;
}

std::string_view modernbert_layer_type(const Config& config, Index layer) {
  return config.rotary_layers[layer].window == op::Attention::kNoWindow ? kGlobalLayer : kLocalLayer;
}

class ModernBertEncoder final : public Encoder {
 public:
  ModernBertEncoder(TensorTable& tensors, const Config& config) : config_(config) {
    const Index width = config.hidden;
    const auto norm = [&](const std::string& name) {
      return tensors.norm(name, width, config.epsilon, config.norm_bias);
    };
    tensors.enter({.level = 0});
    words_ = tensors.table("embeddings.tok_embeddings", Role::vocabulary, config.vocabulary, width);
    embedding_norm_ = norm("embeddings.norm");
    for (Index number = 0; number < config.layers; ++number) {
      const std::string name = joined("layers.", number, '.');
      tensors.enter({.level = number + 1});
      layers_.push_back(
          {number == 0 ? Norm() : norm(name + "attn_norm"),
           tensors.dense({name + "attn.Wqkv"}, 3 * width, width, config.attention_bias),
           tensors.dense({name + "attn.Wo"}, width, width, config.attention_bias), norm(name + "mlp_norm"),
           tensors.dense({name + "mlp.Wi"}, 2 * config.intermediate, width, config.feed_forward_bias),
           tensors.dense({name + "mlp.Wo"}, width, config.intermediate, config.feed_forward_bias),
           config.rotary_layers[number].window,
           rotary_frequencies(config.rotary_layers[number].base, width / config.heads)});
    }
    final_norm_ = norm("final_norm");
  }

  Tensor embed(Tape& tape, const PackedBatch& batch) const override {
    const Tensor words = nn::embed(tape, batch, {{words_, nn::Lookup::By::id, config_.padding_id}});
    return nn::dropout(tape, nn::layer_norm(tape, words, embedding_norm_),
                       tape.dropout(config_.embedding_dropout.value_or(config_.dropout), batch.tokens()));
  }

  Tensor layer(Tape& tape, const PackedBatch& batch, Index number, const Tensor& input) const override {
    const Layer& own = layers_[number];
    return after_attention(tape, own, attend(tape, own, input, batch.tokens()), input, batch.tokens());
  }

  Tensor layer_of_firsts(Tape& tape, const PackedBatch& batch, Index number,
                         const Tensor& input) const override {
    const Layer& own = layers_[number];
    const Tensor context =
        nn::first_tokens(tape, nn::in_f32(tape, attend(tape, own, input, batch.tokens())), batch);
    return after_attention(tape, own, context, nn::first_tokens(tape, input, batch), batch.firsts());
  }

  Tensor finish(Tape& tape, const Tensor& hidden) const override {
    return nn::layer_norm(tape, hidden, final_norm_);
  }

 private:
  struct Layer {
    Norm attention_norm;  // the first layer's is the embeddings'
    Dense projections;
    Dense attention_output;
    Norm feed_forward_norm;
    Dense expand;
    Dense contract;
    Index window;
    std::vector<float> frequencies;
  };

  static std::vector<float> rotary_frequencies(float base, Index head_size) {
    std::vector<float> frequencies;
    for (Index i = 0; i < head_size; i += 2)
      frequencies.push_back(1 / std::pow(base, static_cast<float>(i) / static_cast<float>(head_size)));
    return frequencies;
  }

  Tensor attend(Tape& tape, const Layer& own, const Tensor& input, const Sequences& rows) const {
    const Tensor projected = nn::linear(
        tape, own.attention_norm.gain != nullptr ? nn::layer_norm(tape, input, own.attention_norm) : input,
        own.projections);
    return nn::attention(tape, projected, {},
                         {rows,
                          rows,
                          config_.heads,
                          tape.dropout(config_.attention_dropout, rows),
                          {own.window, own.frequencies}});
  }

  Tensor after_attention(Tape& tape, const Layer& own, const Tensor& context, const Tensor& input,
                         const Sequences& rows) const {
    const Tensor attended = nn::add(tape, nn::linear(tape, context, own.attention_output),
                                    tape.dropout(config_.attention_dropout, rows), input);
    Tensor expanded = nn::linear(tape, nn::layer_norm(tape, attended, own.feed_forward_norm), own.expand);
    expanded = nn::gated_activation(tape, expanded, config_.activation);
    expanded = nn::dropout(tape, expanded, tape.dropout(config_.dropout, rows));
    return nn::add(tape, nn::linear(tape, expanded, own.contract), {}, attended);
  }

  Config config_;
  const Parameter* words_ = nullptr;
  Norm embedding_norm_;
  std::vector<Layer> layers_;
  Norm final_norm_;
};

std::unique_ptr<Encoder> declare_modernbert(TensorTable& tensors, const Config& config) {
  return std::make_unique<ModernBertEncoder>(tensors, config);
}

}  // namespace

extern const Family kModernBert = {
    .model_type = "modernbert",
    .class_prefix = "ModernBert",
    .tensor_prefix = "model.",
    .read_config = read_modernbert_config,
    .declare = declare_modernbert,
    .standard_head = {.dense = "head.dense", .output = "classifier", .norm = "head.norm", .pretrained = true},
    .kinds_key = kLayerTypes,
    .kind_of_layer = modernbert_layer_type};

}  // namespace tamis::model
