#include "convert/onnx_positions.hpp"

namespace tamis::conversion {

std::string OnnxPositions::rotated(const Value& rows, bool queries, std::span<const float> frequencies) {
  // The first half of a head turns against the second. The cosine takes no notice of the sign.
  const Index half = std::ssize(frequencies);
  std::vector<float> signed_frequencies;
  std::vector<std::int64_t> partners;
  for (Index i = 0; i < 2 * half; ++i) {
    signed_frequencies.push_back(i < half ? -frequencies[i] : frequencies[i - half]);
    partners.push_back((i + half) % (2 * half));
  }
  const Value angles = shared("Mul", {places(queries), reals(signed_frequencies)});
  const Value swapped = graph_.node("Gather", {rows, integers(partners)}, {{"axis", Index{3}}});
  const Value along = graph_.node("Mul", {rows, shared("Cos", {angles})});
  return graph_.node("Add", {along, graph_.node("Mul", {swapped, shared("Sin", {angles})})});
}

std::string OnnxPositions::window_penalty(Index window) {
  const Value outside =
      shared("Greater", {shared("Abs", {distances()}), reals({static_cast<float>(window)})});
  return shared("Mul", {shared("Cast", {outside}, {{"to", Index{onnx::float32}}}), reals({-1e30F})});
}

std::string OnnxPositions::bias(const Value& table, const op::Buckets& buckets) {
  const Value by_pair = shared("Gather", {table, rows_of(buckets)}, {{"axis", Index{1}}});
  return shared("Transpose", {by_pair}, {{"perm", std::vector<std::int64_t>{0, 3, 1, 2}}});
}

std::string OnnxPositions::term(const Value& terms, bool of_queries, const op::Buckets& buckets,
                                Index count) {
  Value own = shared("Cast", {places(of_queries)}, {{"to", Index{onnx::int64}}});
  if (!of_queries) own = shared("Reshape", {own, integers({1, -1})});
  const Value picks = shared("Add", {shared("Mul", {own, integers({count})}), rows_of(buckets)});
  return graph_.node("Gather", {graph_.node("Reshape", {terms, integers({0, 0, -1})}), picks},
                     {{"axis", Index{2}}});
}

std::string OnnxPositions::shared(const std::string& operation, const std::vector<Value>& inputs,
                                  const OnnxGraph::Attributes& attributes) {
  Value& value = nodes_[{operation, inputs, attributes}];
  if (value.empty()) value = graph_.node(operation, inputs, attributes);
  return value;
}

std::string OnnxPositions::integers(const std::vector<std::int64_t>& values) {
  Value& value = integers_[values];
  if (value.empty()) value = graph_.integers(values);
  return value;
}

std::string OnnxPositions::reals(const std::vector<float>& values) {
  Value& value = reals_[values];
  if (value.empty()) value = graph_.reals(values);
  return value;
}

std::string OnnxPositions::places(bool queries) {
  const Value first_row = shared("Reshape", {shared("Gather", {mask_, integers({0})}), integers({-1, 1})});
  const Value ones = shared("Max", {first_row, reals({1})});
  if (zero_.empty()) zero_ = graph_.integer(0);
  const Value all = shared("Sub", {shared("CumSum", {ones, zero_}), ones});
  return queries && firsts_only_ ? shared("Gather", {all, integers({0})}) : all;
}

std::string OnnxPositions::distances() {
  const Value keys = shared("Reshape", {places(/*queries=*/false), integers({1, -1})});
  return shared("Sub", {keys, places(/*queries=*/true)});
}

std::string OnnxPositions::rows_of(const op::Buckets& buckets) {
  const auto reach = static_cast<float>(buckets.reach());
  std::vector<std::int64_t> rows;
  for (const std::int32_t bucket : buckets.by_distance) rows.push_back(bucket - buckets.first);
  const Value from_lowest = shared("Max", {shared("Add", {distances(), reals({reach})}), reals({0})});
  const Value place =
      shared("Cast", {shared("Min", {from_lowest, reals({2 * reach})})}, {{"to", Index{onnx::int64}}});
  return shared("Gather", {integers(rows), place});
}

}  // namespace tamis::conversion
