// Attention's positions as ONNX operators. Queries and keys are [batch, heads, length, head size].
#pragma once

#include <span>
#include <tuple>
#include <utility>

#include "backend/operations.hpp"
#include "convert/onnx_graph.hpp"

namespace tamis::conversion {

class OnnxPositions {
 public:
  using Value = std::string;

  // `mask` is [batch, length], in floats.
  OnnxPositions(OnnxGraph& graph, Value mask) : graph_(graph), mask_(std::move(mask)) {}

  // Whether each sequence has one query: its first token's.
  void set_firsts_only(bool firsts_only) { firsts_only_ = firsts_only; }

  Value rotated(const Value& rows, bool queries, std::span<const float> frequencies);
  // [queries, keys]: zero within the window, and so low outside it that a softmax passes those keys over.
  Value window_penalty(Index window);
  // From [1, buckets, heads] to [1, heads, queries, keys].
  Value bias(const Value& table, const op::Buckets& buckets);
  // Picks each pair's own from `terms`, [batch, heads, queries or keys, count].
  Value term(const Value& terms, bool of_queries, const op::Buckets& buckets, Index count);

 private:
  // What every layer asks for is written once.
  Value shared(const std::string& operation, const std::vector<Value>& inputs,
               const OnnxGraph::Attributes& attributes = {});
  Value integers(const std::vector<std::int64_t>& values);
  Value reals(const std::vector<float>& values);

  Value places(bool queries);  // in floats: [queries, 1] or [keys, 1]
  Value distances();
  Value rows_of(const op::Buckets& buckets);

  OnnxGraph& graph_;
  Value mask_;
  Value zero_;
  bool firsts_only_ = false;
  std::map<std::tuple<std::string, std::vector<Value>, OnnxGraph::Attributes>, Value> nodes_;
  std::map<std::vector<std::int64_t>, Value> integers_;
  std::map<std::vector<float>, Value> reals_;
};

}  // namespace tamis::conversion
