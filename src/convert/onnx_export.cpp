// Records a network's forward pass as an ONNX graph over padded batches of any size and length.
#include "convert/writers.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numbers>
#include <numeric>
#include <optional>
#include <utility>

#include "autograd/tracer.hpp"
#include "convert/onnx_graph.hpp"
#include "convert/onnx_positions.hpp"

namespace tamis::conversion {
namespace {

using Value = std::string;
using Axes = std::vector<std::int64_t>;

// Writes each function as operators on padded batches, [batch, length, width].
class Exporter final : public nn::Tracer {
 public:
  explicit Exporter(const model::Network& network) : network_(network) {
    for (const model::TensorEntry& entry : network.tensors().entries()) entries_[&entry.parameter] = &entry;
    ids_ = graph_.input("input_ids", {"batch", "length"});
    mask_ =
        node("Cast", {graph_.input("attention_mask", {"batch", "length"})}, {{"to", Index{onnx::float32}}});
    // Zero for a real token, and for padding so low that a softmax or a maximum passes it over.
    penalty_ = node("Mul", {node("Add", {mask_, graph_.real(-1)}), graph_.real(1e30F)});
    key_penalty_ = node("Unsqueeze", {penalty_, graph_.integers({1, 2})});
    positions_.emplace(graph_, mask_);
  }

  const OnnxGraph& build(Backend& backend) {
    Tape tape(backend);
    tape.tracer = this;
    if (network_.per_token()) {
      graph_.output("logits", whole(network_.logits(tape, {})), {"batch", "length", network_.outputs()});
    } else if (network_.head()) {
      graph_.output("logits", whole(network_.logits(tape, {})), {"batch", network_.outputs()});
    } else {
      graph_.output("last_hidden_state", whole(network_.hidden_states(tape, {}, /*firsts_only=*/false)),
                    {"batch", "length", network_.config().hidden});
    }
    return graph_;
  }

  Tensor embed(std::span<const nn::Lookup> lookups) override {
    Value sum;
    for (const nn::Lookup& lookup : lookups) {
      if (lookup.table == nullptr) continue;
      const Value rows = node("Gather", {weight(lookup.table), indices(lookup)});
      sum = sum.empty() ? rows : node("Add", {sum, rows});
    }
    return traced({sum}, lookups.front().table->value.cols);
  }

  Tensor linear(const Tensor& input, const Dense& dense, op::Activation activation) override {
    Value operand = whole(input);
    // The head takes a row for each sequence.
    if (dense.precise && std::exchange(trimmed_, false))
      operand = node("Reshape", {operand, graph_.integers({0, input.value.cols})});
    std::vector<Value> parts;
    for (Index part = 0; part < entries_.at(dense.weight)->parts(); ++part) {
      Value sum = node("MatMul", {operand, weight(dense.weight, part, /*transposed=*/true)});
      if (entries_.contains(dense.bias)) sum = node("Add", {sum, weight(dense.bias, part)});
      parts.push_back(activate(sum, activation));
    }
    return traced(parts, dense.weight->value.rows);
  }

  // As one sequence.
  Tensor table_rows(const Parameter& table, Index first, Index count) override {
    Tensor& rows = table_rows_[{&table, first, count}];
    if (is_given(rows)) return rows;
    Axes numbers(count);
    std::iota(numbers.begin(), numbers.end(), first);
    const Value found = node("Gather", {weight(&table), graph_.integers(numbers)});
    return rows = traced({node("Unsqueeze", {found, graph_.integers({0})})}, table.value.cols);
  }

  Tensor gated_activation(const Tensor& input, op::Activation activation) override {
    const Value left = activate(part_of(input, 0, 2), activation);
    return traced({node("Mul", {left, part_of(input, 1, 2)})}, input.value.cols / 2);
  }

  Tensor add(const Tensor& branch, const Tensor& residual) override {
    return traced({node("Add", {whole(branch), whole(residual)})}, branch.value.cols);
  }

  Tensor add_norm(const Tensor& branch, const Tensor& residual, const Norm& norm) override {
    std::vector inputs = {whole(is_given(residual) ? add(branch, residual) : branch), weight(norm.gain)};
    if (norm.bias != nullptr) inputs.push_back(weight(norm.bias));
    return traced({node("LayerNormalization", inputs, {{"axis", Index{-1}}, {"epsilon", norm.epsilon}})},
                  branch.value.cols);
  }

  Tensor attention(const Tensor& projected, const Tensor& query,
                   const nn::AttentionSettings& settings) override {
    const Index count = is_given(query) ? 2 : 3;
    const Index width = projected.value.cols / count;
    const Index head_size = width / settings.heads;
    const auto by_head = [&](const Value& value, const Axes& order) {
      const Value split = node("Reshape", {value, graph_.integers({0, 0, settings.heads, head_size})});
      return node("Transpose", {split}, {{"perm", order}});
    };
    const nn::Positions& known = settings.positions;
    // The tokens' or the buckets'.
    const auto queries_and_keys = [&](const Tensor& stacked, const Tensor& apart, const Axes& order,
                                      const Axes& key_order) {
      return std::pair{by_head(is_given(apart) ? whole(apart) : part_of(stacked, 0, count), order),
                       by_head(part_of(stacked, count - 2, count), key_order)};
    };
    positions_->set_firsts_only(trimmed_);
    const Axes upright = {0, 2, 1, 3};
    const Axes turned = {0, 2, 3, 1};
    const bool plain = known.frequencies.empty() && !is_given(known.projected);
    auto [queries, keys] = queries_and_keys(projected, query, upright, plain ? turned : upright);
    if (!known.frequencies.empty()) {
      queries = positions_->rotated(queries, /*queries=*/true, known.frequencies);
      keys = positions_->rotated(keys, /*queries=*/false, known.frequencies);
    }
    Value dots =
        node("MatMul", {queries, plain ? keys : node("Transpose", {keys}, {{"perm", Axes{0, 1, 3, 2}}})});
    if (is_given(known.projected)) {
      const auto [their_queries, their_keys] = queries_and_keys(known.projected, known.query, turned, turned);
      const Index buckets = std::ranges::max(known.buckets.by_distance) - known.buckets.first + 1;
      dots = node("Add", {dots, positions_->term(node("MatMul", {queries, their_keys}), /*of_queries=*/true,
                                                 known.buckets, buckets)});
      dots = node("Add", {dots, positions_->term(node("MatMul", {keys, their_queries}), /*of_queries=*/false,
                                                 known.buckets, buckets)});
    }
    const Index terms = is_given(known.projected) ? 3 : 1;
    Value scores = node("Div", {dots, graph_.real(std::sqrt(static_cast<float>(terms * head_size)))});
    if (is_given(known.bias))
      scores = node("Add", {scores, positions_->bias(whole(known.bias), known.buckets)});
    if (known.window != op::Attention::kNoWindow)
      scores = node("Add", {scores, positions_->window_penalty(known.window)});
    const Value shares = node("Softmax", {node("Add", {scores, key_penalty_})}, {{"axis", Index{-1}}});
    const Value mixed = node("MatMul", {shares, by_head(part_of(projected, count - 1, count), upright)});
    const Value by_token = node("Transpose", {mixed}, {{"perm", Axes{0, 2, 1, 3}}});
    return traced({node("Reshape", {by_token, graph_.integers({0, 0, width})})}, width);
  }

  // As sequences of one token, which every other function takes.
  Tensor first_tokens(const Tensor& input) override {
    trimmed_ = true;
    return traced({node("Gather", {whole(input), graph_.integers({0})}, {{"axis", Index{1}}})},
                  input.value.cols);
  }

  Tensor pool(const Tensor& input, bool with_maximum) override {
    const auto by_token = [&](const Value& value) {
      return node("Unsqueeze", {value, graph_.integers({2})});
    };
    const auto total = [&](const Value& value) {
      return node("ReduceSum", {value, graph_.integers({1})}, {{"keepdims", Index{0}}});
    };
    const Value real = by_token(mask_);
    const Value mean = node("Div", {total(node("Mul", {whole(input), real})), total(real)});
    if (!with_maximum) return traced({mean}, input.value.cols);
    const Value maximum = node("ReduceMax", {node("Add", {whole(input), by_token(penalty_)})},
                               {{"axes", Axes{1}}, {"keepdims", Index{0}}});
    return traced({mean, maximum}, 2 * input.value.cols);
  }

 private:
  Value node(const std::string& operation, const std::vector<Value>& inputs,
             const OnnxGraph::Attributes& attributes = {}) {
    return graph_.node(operation, inputs, attributes);
  }

  // `parts` lie side by side. Stacked weights stay apart, under the names that transformers gives them.
  Tensor traced(std::vector<Value> parts, Index width) {
    Tensor tensor{.slot = static_cast<int>(parts_.size())};
    tensor.value.cols = width;
    parts_.push_back(std::move(parts));
    return tensor;
  }

  static bool is_given(const Tensor& tensor) { return tensor.slot != Tensor::kConstant; }

  Value whole(const Tensor& tensor) {
    const std::vector<Value>& parts = parts_.at(tensor.slot);
    return parts.size() == 1 ? parts.front() : node("Concat", parts, {{"axis", Index{-1}}});
  }

  // One of `count` equal ranges of columns.
  Value part_of(const Tensor& tensor, Index part, Index count) {
    if (std::ssize(parts_.at(tensor.slot)) == count) return parts_[tensor.slot][part];
    const Value split =
        node("Reshape", {whole(tensor), graph_.integers({0, 0, count, tensor.value.cols / count})});
    return node("Gather", {split, graph_.integer(part)}, {{"axis", Index{2}}});
  }

  Value weight(const Parameter* parameter, Index part = 0, bool transposed = false) {
    const model::TensorEntry& entry = *entries_.at(parameter);
    formats::NamedTensor tensor{entry.names[part], entry.part_shape(), entry.stored.at(part), transposed};
    if (transposed) std::ranges::reverse(tensor.shape);
    // A table that a dense layer is tied to is needed both ways round.
    if (transposed != (entry.role == model::Role::weight)) tensor.name += ".transposed";
    return graph_.weight(std::move(tensor));
  }

  Value activate(const Value& x, op::Activation activation) {
    if (activation == op::Activation::none) return x;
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

  Value indices(const nn::Lookup& lookup) {
    if (lookup.by == nn::Lookup::By::id) return ids_;
    if (lookup.by == nn::Lookup::By::type)
      return lookup.table->value.rows > 1 ? graph_.input("token_type_ids", {"batch", "length"})
                                          : graph_.integer(0);
    const Value is_padding = node("Equal", {ids_, graph_.integer(lookup.padding_row)});
    const Value counts = node("Cast", {node("Not", {is_padding})}, {{"to", Index{onnx::int64}}});
    const Value counted = node("Mul", {node("CumSum", {counts, graph_.integer(1)}), counts});
    return node("Add", {counted, graph_.integer(lookup.padding_row)});
  }

  const model::Network& network_;
  std::map<const Parameter*, const model::TensorEntry*> entries_;
  OnnxGraph graph_;
  Value ids_;
  Value mask_;
  Value penalty_;
  Value key_penalty_;
  std::optional<OnnxPositions> positions_;
  std::map<std::tuple<const Parameter*, Index, Index>, Tensor> table_rows_;
  bool trimmed_ = false;                   // from first_tokens() until the head
  std::vector<std::vector<Value>> parts_;  // of each traced tensor
};

}  // namespace

void write_onnx(const infer::OpenedModel& model, Backend& backend, const fs::path& file,
                std::int64_t most_inline_bytes) {
  const model::Settings& settings = model.source.settings;
  formats::Metadata metadata = {{"max_length", std::to_string(model.fit.max_length)}};
  if (settings.head) {
    metadata.insert({{"task", std::string(describe_task(settings.task).name)},
                     {"labels", Json(settings.labels).dump()},
                     {"temperature", Json(settings.temperature).dump()},
                     {"thresholds", Json(settings.thresholds).dump()}});
  }
  Exporter(model.network).build(backend).write(file, metadata, most_inline_bytes);
}

}  // namespace tamis::conversion
