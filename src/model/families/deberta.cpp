// DeBERTa-v3, which transformers calls deberta-v2. A table of relative positions goes through each layer's
// own queries and keys, and adds two terms to every score.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "model/families/bert.hpp"

namespace tamis::model {
namespace {

// A list, or one string with "|" between its items.
std::set<std::string> listed_words(const JsonFields& fields, std::string_view key) {
  const Json* value = fields.find(key);
  if (value == nullptr || !value->is_string()) {
    const std::vector<std::string> items = fields.strings(key);
    return {items.begin(), items.end()};
  }
  std::set<std::string> words;
  std::string word;
  for (const char c : value->get<std::string>() + "|") {
    if (c == '|') words.insert(std::exchange(word, {}));
    if (c != '|' && c != ' ') word += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return words;
}

RelativeTable read_relative_table(const ConfigReader& reader, Index positions) {
  const JsonFields& fields = reader.fields();
  for (const char* key : {"relative_attention", "share_att_key"}) {
    if (!reader.flag(key, false)) reader.not_implemented(fmt::format("{} off", key));
  }
  if (listed_words(fields, "pos_att_type") != std::set<std::string>{"c2p", "p2c"})
    reader.not_implemented("a pos_att_type other than c2p and p2c together");
  const auto size_or = [&](std::string_view key, Index unset) {
    return fields.integer(key).value_or(0) < 1 ? unset : reader.size(key, unset);
  };
  const RelativeTable table{.buckets = size_or("position_buckets", 0),
                            .farthest = size_or("max_relative_positions", positions),
                            .normalized = listed_words(fields, "norm_rel_ebd").contains("layer_norm")};
  if (table.buckets == 1 || table.buckets / 2 + 1 >= table.farthest) {
    refuse("{}: position_buckets is {}, which does not suit distances of up to {}", fields.where(),
           table.buckets, table.farthest);
  }
  return table;
}

Config read_deberta_config(const ConfigReader& reader) {
  const float dropout = reader.fraction("hidden_dropout_prob", 0.1F);
  const Index positions = reader.size("max_position_embeddings", 512);
  const bool typed = reader.fields().integer("type_vocab_size").value_or(0) != 0;
  Config config{.layers = reader.size("num_hidden_layers", 24, 1024),
                .hidden = reader.size("hidden_size", 1536),
                .heads = reader.size("num_attention_heads", 24),
                .intermediate = reader.size("intermediate_size", 6144),
                .vocabulary = reader.size("vocab_size", 128100, Index{1} << 24U),
                .positions = positions,
                .token_types = typed ? reader.size("type_vocab_size", 0, 256) : 0,
                .padding_id = reader.token_id("pad_token_id", 0),
                .epsilon = reader.fraction("layer_norm_eps", 1e-7F),
                .activation = reader.activation("hidden_act"),
                .dropout = dropout,
                .attention_dropout = reader.fraction("attention_probs_dropout_prob", 0.1F),
                .head_dropout = reader.fraction("cls_dropout", dropout),
                .initial_deviation = reader.fraction("initializer_range", 0.02F),
                .absolute_positions = reader.flag("position_biased_input", true),
                .relative_table = read_relative_table(reader, positions),
                .head_activation = reader.activation("pooler_hidden_act"),
                .head_input_dropout = reader.fraction("pooler_dropout", 0),
                .token_head_dropout = dropout};
  reader.require_number("conv_kernel_size", 0);
  reader.require_number("embedding_size", config.hidden);
  reader.require_number("pooler_hidden_size", config.hidden);
  reader.require_number("attention_head_size", config.hidden / config.heads);
  return config;
}

Index rows_on_each_side(const RelativeTable& table) {
  return table.buckets > 0 ? table.buckets : table.farthest;
}

// Near distances have a bucket each, and from half the buckets on they grow by a constant factor. The floats
// are those of transformers, whose rounding decides the edges.
std::vector<std::int32_t> deberta_buckets(const RelativeTable& table, Index longest) {
  const Index side = rows_on_each_side(table);
  const Index exact = table.buckets > 0 ? table.buckets / 2 : longest;
  const auto growth = [exact](Index apart) {
    return std::log(static_cast<float>(apart) / static_cast<float>(exact));
  };
  std::vector<std::int32_t> buckets;
  for (Index distance = -longest; distance <= longest; ++distance) {
    Index steps = std::abs(distance);
    if (steps > exact) {
      const float share = growth(steps) / growth(table.farthest - 1);
      steps = exact + static_cast<Index>(std::ceil(share * static_cast<float>(exact - 1)));
    }
    buckets.push_back(static_cast<std::int32_t>(
        std::clamp<Index>(side + (distance > 0 ? -steps : steps), 0, 2 * side - 1)));
  }
  return buckets;
}

class DebertaEncoder final : public PostNormEncoder {
 public:
  DebertaEncoder(TensorTable& tensors, const Config& config)
      : PostNormEncoder(tensors, config),
        rows_(2 * rows_on_each_side(config.relative_table)),
        table_(tensors.table("encoder.rel_embeddings", Role::table, rows_, config.hidden)),
        buckets_(deberta_buckets(config.relative_table, config.positions)) {
    if (config.relative_table.normalized)
      norm_ = tensors.norm("encoder.LayerNorm", config.hidden, config.epsilon);
    // Left over from pretraining.
    for (const char* name :
         {"position_embeddings.weight", "position_embeddings._weight", "word_embeddings._weight"})
      tensors.ignore(std::string("embeddings.") + name);
  }

 private:
  nn::Positions positions(Tape& tape, const PackedBatch& batch, const Layer& layer) const override {
    const auto [buckets, count] = nn::buckets_in_reach(tape, batch, {buckets_});
    Tensor rows = nn::table_rows(tape, *table_, buckets.first, count);
    if (norm_.gain != nullptr) rows = nn::layer_norm(tape, rows, norm_);
    const Sequences keyed{.keys = batch.shared_keys(rows_).subspan(buckets.first, count)};
    rows = nn::dropout(tape, rows, tape.dropout(config().dropout, keyed));
    const auto through = [&](Dense dense) {
      dense.of_table = true;
      return dense.weight != nullptr ? nn::linear(tape, rows, dense) : Tensor();
    };
    return {.buckets = buckets, .projected = through(layer.projections), .query = through(layer.query)};
  }

  Index rows_;
  const Parameter* table_;
  Norm norm_;
  std::vector<std::int32_t> buckets_;
};

std::unique_ptr<Encoder> declare_deberta(TensorTable& tensors, const Config& config) {
  PostNormLayout layout = kBertLayout;
  layout.query = "attention.self.query_proj";
  layout.key = "attention.self.key_proj";
  layout.value = "attention.self.value_proj";
  return declare_post_norm_encoder<DebertaEncoder>(tensors, config, layout);
}

}  // namespace

extern const Family kDeberta = {
    .model_type = "deberta-v2",
    .class_prefix = "DebertaV2",
    .tensor_prefix = "deberta.",
    .read_config = read_deberta_config,
    .declare = declare_deberta,
    .standard_head = {.dense = "pooler.dense", .dropout_before_dense = true, .output = "classifier"}};

}  // namespace tamis::model
