#include "model/tensor_table.hpp"

#include <utility>

namespace tamis::model {

const Parameter* TensorTable::table(const std::string& name, Role role, Index rows, Index cols) {
  return &add({name}, ".weight", role, rows, cols).parameter;
}

Dense TensorTable::dense(const std::vector<std::string>& names, Index outputs, Index inputs, bool biased) {
  TensorEntry& weight = add(names, ".weight", Role::weight, outputs, inputs);
  TensorEntry& bias = biased ? add(names, ".bias", Role::bias, 1, outputs) : absent_biases_.emplace_back();
  if (!section_.in_head && !section_.carried) {
    std::string joined;
    for (const std::string& name : names) joined.append(joined.empty() ? "" : "+").append(name);
    dense_layers_.push_back({joined, &weight, &bias});
  }
  return {&weight.parameter, &bias.parameter, section_.in_head};
}

Norm TensorTable::norm(const std::string& name, Index width, float epsilon, bool biased) {
  return {&add({name}, ".weight", Role::gain, 1, width).parameter,
          biased ? &add({name}, ".bias", Role::bias, 1, width).parameter : nullptr, epsilon};
}

TensorEntry& TensorTable::add(std::vector<std::string> names, const char* suffix, Role role, Index rows,
                              Index cols) {
  for (std::string& name : names) name += suffix;
  TensorEntry& entry = entries_.emplace_back(TensorEntry{std::move(names), role, rows, cols, section_});
  entry.parameter.value = entry.is_vector() ? Matrix::over(nullptr, DType::f32, 1, entry.size())
                                            : Matrix::over(nullptr, DType::f32, entry.parts() * rows, cols);
  return entry;
}

}  // namespace tamis::model
