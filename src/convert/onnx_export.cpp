#include "convert/onnx_export.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "base/errors.hpp"
#include "convert/onnx_graph.hpp"
#include "model/post_norm_encoder.hpp"

namespace tamis::conversion {
namespace {

using Value = std::string;
using Axes = std::vector<std::int64_t>;

class Exporter {
 public:
  explicit Exporter(const model::Network& network) : network_(network), config_(network.config()) {
    for (const model::TensorEntry& entry : network.tensors().entries()) {
      for (std::size_t part = 0; part < entry.stored.size(); ++part)
        tensors_[entry.names[part]] = {entry.names[part], entry.part_shape(), entry.stored[part]};
    }
  }

  const OnnxGraph& build() {
    const Value ids = graph_.input("input_ids", {"batch", "length"});
    const Value mask =
        node("Cast", {graph_.input("attention_mask", {"batch", "length"})}, {{"to", Index{onnx::kFloat}}});
    // Zero for a real token, and for padding so low that a softmax or a maximum passes it over.
    const Value penalty = node("Mul", {node("Add", {mask, graph_.real(-1)}), graph_.real(1e30F)});
    const Value key_penalty = node("Unsqueeze", {penalty, graph_.integers({1, 2})});
    Value hidden = embed(ids);
    for (Index layer = 0; layer < config_.layers; ++layer) hidden = run_layer(layer, hidden, key_penalty);

    if (const std::optional<Head> head = network_.head()) {
      const model::HeadLayout layout = model::head_layout(network_.family(), *head);
      Value features = pool(*head, hidden, mask, penalty);
      if (!layout.dense.empty())
        features = activate(dense(std::string(layout.dense), features), layout.activation);
      graph_.output("logits", dense(std::string(layout.output), features), {"batch", network_.outputs()});
    } else {
      graph_.output("last_hidden_state", hidden, {"batch", "length", config_.hidden});
    }
    return graph_;
  }

 private:
  Value node(const std::string& operation, const std::vector<Value>& inputs,
             const OnnxGraph::Attributes& attributes = {}) {
    return graph_.node(operation, inputs, attributes);
  }

  Value weight(const std::string& name) { return graph_.weight(tensors_.at(name)); }

  Value dense(const std::string& name, const Value& input) {
    formats::NamedTensor kernel = tensors_.at(name + ".weight");
    kernel.transposed = true;
    std::swap(kernel.shape[0], kernel.shape[1]);
    const Value product = node("MatMul", {input, graph_.weight(std::move(kernel))});
    return node("Add", {product, weight(name + ".bias")});
  }

  Value normalize(const std::string& name, const Value& input) {
    return node("LayerNormalization", {input, weight(name + ".weight"), weight(name + ".bias")},
                {{"axis", Index{-1}}, {"epsilon", config_.epsilon}});
  }

  Value activate(const Value& x, op::Activation activation) {
    if (activation == op::Activation::relu) return node("Relu", {x});
    if (activation == op::Activation::tanh) return node("Tanh", {x});
    Value curve;
    if (activation == op::Activation::gelu) {
      curve = node("Erf", {node("Div", {x, graph_.real(std::numbers::sqrt2_v<float>)})});
    } else {
      const Value cubic = node("Mul", {node("Mul", {node("Mul", {x, x}), x}), graph_.real(0.044715F)});
      curve = node(
          "Tanh",
          {node("Mul", {node("Add", {x, cubic}), graph_.real(std::sqrt(2 / std::numbers::pi_v<float>))})});
    }
    return node("Mul", {node("Mul", {x, node("Add", {curve, graph_.real(1)})}), graph_.real(0.5F)});
  }

  // BERT counts every token from 0. RoBERTa counts those that are not padding, from after the padding's id.
  Value positions(const Value& ids) {
    const bool skips = config_.positions_follow_padding;
    const Value is_padding = node("Equal", {ids, graph_.integer(skips ? config_.padding_id : -1)});
    const Value counts = node("Cast", {node("Not", {is_padding})}, {{"to", Index{onnx::kInt64}}});
    const Value counted = node("Mul", {node("CumSum", {counts, graph_.integer(1)}), counts});
    return node("Add", {counted, graph_.integer(skips ? config_.padding_id : -1)});
  }

  Value embed(const Value& ids) {
    const auto lookup = [&](const char* table, const Value& rows) {
      return node("Gather", {weight(fmt::format("embeddings.{}_embeddings.weight", table)), rows});
    };
    const Value words = lookup("word", ids);
    Value sum = node("Add", {words, lookup("position", positions(ids))});
    if (config_.token_types > 0) {
      const Value types =
          config_.token_types > 1 ? graph_.input("token_type_ids", {"batch", "length"}) : graph_.integer(0);
      sum = node("Add", {sum, lookup("token_type", types)});
    }
    return normalize("embeddings.LayerNorm", sum);
  }

  Value run_layer(Index number, const Value& input, const Value& key_penalty) {
    const model::PostNormLayout& layout = *network_.family().post_norm;
    const auto name = [&](std::string_view part) {
      return fmt::format("{}.{}.{}", layout.layers, number, part);
    };
    const Index head_size = config_.hidden / config_.heads;
    const auto by_head = [&](std::string_view part, const Axes& order) {
      const Value split =
          node("Reshape", {dense(name(part), input), graph_.integers({0, 0, config_.heads, head_size})});
      return node("Transpose", {split}, {{"perm", order}});
    };
    const Value products =
        node("MatMul", {by_head(layout.query, {0, 2, 1, 3}), by_head(layout.key, {0, 2, 3, 1})});
    const Value scores = node("Div", {products, graph_.real(std::sqrt(static_cast<float>(head_size)))});
    const Value shares = node("Softmax", {node("Add", {scores, key_penalty})}, {{"axis", Index{-1}}});
    const Value mixed = node("MatMul", {shares, by_head(layout.value, {0, 2, 1, 3})});
    const Value context = node("Reshape", {node("Transpose", {mixed}, {{"perm", Axes{0, 2, 1, 3}}}),
                                           graph_.integers({0, 0, config_.hidden})});
    const Value attended = normalize(name(layout.attention_norm),
                                     node("Add", {dense(name(layout.attention_output), context), input}));
    const Value expanded = activate(dense(name(layout.expand), attended), config_.activation);
    return normalize(name(layout.output_norm),
                     node("Add", {dense(name(layout.contract), expanded), attended}));
  }

  Value pool(Head head, const Value& hidden, const Value& mask, const Value& penalty) {
    if (head == Head::standard || head == Head::cls)
      return node("Gather", {hidden, graph_.integer(0)}, {{"axis", Index{1}}});
    const auto by_token = [&](const Value& value) {
      return node("Unsqueeze", {value, graph_.integers({2})});
    };
    const auto total = [&](const Value& value) {
      return node("ReduceSum", {value, graph_.integers({1})}, {{"keepdims", Index{0}}});
    };
    const Value real = by_token(mask);
    Value mean = node("Div", {total(node("Mul", {hidden, real})), total(real)});
    if (head == Head::mean) return mean;
    const Value maximum = node("ReduceMax", {node("Add", {hidden, by_token(penalty)})},
                               {{"axes", Axes{1}}, {"keepdims", Index{0}}});
    return node("Concat", {mean, maximum}, {{"axis", Index{-1}}});
  }

  const model::Network& network_;
  const model::Config& config_;
  std::map<std::string, formats::NamedTensor> tensors_;
  OnnxGraph graph_;
};

}  // namespace

void write_onnx(const infer::OpenedModel& model, const fs::path& file, std::int64_t most_inline_bytes) {
  const model::Settings& settings = model.source.settings;
  if (model.source.family->post_norm == nullptr)
    refuse("{}: its family has no ONNX export", model.source.name);
  formats::Metadata metadata = {{"max_length", std::to_string(model.fit.max_length)}};
  if (settings.head) {
    metadata.insert({{"task", std::string(describe_task(settings.task).name)},
                     {"labels", Json(settings.labels).dump()},
                     {"temperature", Json(settings.temperature).dump()},
                     {"thresholds", Json(settings.thresholds).dump()}});
  }
  Exporter(model.network).build().write(file, metadata, most_inline_bytes);
}

}  // namespace tamis::conversion
