// The library's results as plain Python values.
#pragma once

#include <nanobind/ndarray.h>

#include <string_view>

#include "keywords.hpp"

namespace tamis::python {

// Bytes that are not UTF-8 become U+FFFD.
nb::str as_text(std::string_view bytes);

// One-dimensional; NumPy takes over the memory.
template <class T>
nb::object as_array(std::vector<T> values) {
  auto* held = new std::vector<T>(std::move(values));
  const nb::capsule owner(held, [](void* owned) noexcept { delete static_cast<std::vector<T>*>(owned); });
  return nb::ndarray<nb::numpy, T>(held->data(), {held->size()}, owner).cast();
}

// "scores", "logits", and "chosen" with a 1 for each label that is: all [texts, labels], flattened. Then
// "handed_on", "abstained" and "novelty", with a value for each text.
nb::dict as_arrays(std::span<const Prediction> predictions);

nb::list as_list(std::span<const Entity> entities);
nb::dict as_dict(const ModelInfo& info);
nb::dict as_dict(const Metrics& metrics);
nb::dict as_dict(const Evaluation& evaluation);
nb::dict as_dict(const PairedEvaluation& paired);
nb::dict as_dict(const Explanation& explanation);
nb::dict as_dict(const AuditResult& result);
nb::dict as_dict(const DistillResult& result);
nb::dict as_dict(const ConvertResult& result);
nb::dict as_dict(Attention attention);

}  // namespace tamis::python
