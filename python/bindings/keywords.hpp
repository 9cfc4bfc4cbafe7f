// Reads a Python dict of options into the library's structs, naming the option that is at fault.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <string>
#include <type_traits>

#include "tamis/tamis.hpp"

namespace tamis::python {

namespace nb = nanobind;

// An enumeration's spellings, in its order.
constexpr std::array<const char*, 3> spellings(Task) { return {"single-label", "multi-label", "regression"}; }
constexpr std::array<const char*, 4> spellings(Head) { return {"default", "cls", "mean", "mean-max"}; }
constexpr std::array<const char*, 3> spellings(LongText) { return {"head", "head-tail", "windows"}; }
constexpr std::array<const char*, 2> spellings(Schedule) { return {"linear", "constant"}; }
constexpr std::array<const char*, 4> spellings(Precision) { return {"auto", "f32", "bf16", "int8"}; }
constexpr std::array<const char*, 3> spellings(Device) { return {"auto", "cpu", "reference"}; }
constexpr std::array<const char*, 3> spellings(Pooling) { return {"none", "cls", "mean"}; }
constexpr std::array<const char*, 4> spellings(ModelFormat) { return {"hf", "torch", "tf", "onnx"}; }

template <class Enum>
const char* spelling_of(Enum value) {
  return spellings(value).at(static_cast<std::size_t>(value));
}

class Keywords {
 public:
  explicit Keywords(nb::dict given) : given_(std::move(given)) {}

  // Leaves `target` as it is if the option is absent or None.
  template <class T>
  void operator()(const char* name, T& target) const {
    if (has(name)) target = value<T>(name);
  }

  template <class T>
  void operator()(const char* name, std::optional<T>& target) const {
    if (has(name)) target = value<T>(name);
  }

  // A model's name may be a path, and a path need not be UTF-8.
  void model(const char* name, std::string& target) const {
    if (has(name)) target = value<std::filesystem::path>(name).native();
  }

 private:
  bool has(const char* name) const { return given_.contains(name) && !given_[name].is_none(); }

  template <class T>
  T value(const char* name) const {
    T result{};
    std::string expected = "a string";
    if constexpr (std::is_enum_v<T>) {
      const auto choices = spellings(result);
      expected = "one of";
      for (std::size_t i = 0; i < choices.size(); ++i) {
        if (nb::str(choices[i]).equal(given_[name])) return static_cast<T>(i);
        expected.append(i == 0 ? " '" : ", '").append(choices[i]).append("'");
      }
    } else if (nb::try_cast(given_[name], result)) {
      return result;
    } else if constexpr (std::is_same_v<T, bool>) {
      expected = "True or False";
    } else if constexpr (std::is_arithmetic_v<T>) {
      expected = std::is_integral_v<T> ? "a whole number within its range" : "a number";
    }
    throw InputError(std::string(name) + " must be " + expected + ", not " + nb::repr(given_[name]).c_str());
  }

  nb::dict given_;
};

}  // namespace tamis::python
