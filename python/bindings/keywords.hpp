// Reads a Python dict of options into the library's structs, naming the option that is at fault.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tamis/tamis.hpp"

namespace tamis::python {

namespace nb = nanobind;

template <class Enum>
using Spellings = std::vector<std::pair<std::string_view, Enum>>;

inline Spellings<Task> spellings(Task /*type*/) { return task_names(); }
inline Spellings<Head> spellings(Head /*type*/) {
  return {
      {"default", Head::standard}, {"cls", Head::cls}, {"mean", Head::mean}, {"mean-max", Head::mean_max}};
}
inline Spellings<LongText> spellings(LongText /*type*/) {
  return {{"head", LongText::head}, {"head-tail", LongText::head_tail}, {"windows", LongText::windows}};
}
inline Spellings<Schedule> spellings(Schedule /*type*/) {
  return {{"linear", Schedule::linear}, {"constant", Schedule::constant}};
}
inline Spellings<Precision> spellings(Precision /*type*/) {
  return {{"auto", Precision::automatic},
          {"f32", Precision::f32},
          {"bf16", Precision::bf16},
          {"int8", Precision::int8}};
}
inline Spellings<Device> spellings(Device /*type*/) {
  return {{"auto", Device::automatic},
          {"cpu", Device::cpu},
          {"cuda", Device::cuda},
          {"reference", Device::reference}};
}
inline Spellings<Pooling> spellings(Pooling /*type*/) {
  return {{"cls", Pooling::cls}, {"mean", Pooling::mean}};
}
inline Spellings<ModelFormat> spellings(ModelFormat /*type*/) {
  return {{"hf", ModelFormat::hf},
          {"torch", ModelFormat::torch},
          {"tf", ModelFormat::tf},
          {"onnx", ModelFormat::onnx}};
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
      expected = "one of";
      for (const auto& [spelling, choice] : spellings(result)) {
        if (nb::str(spelling.data(), spelling.size()).equal(given_[name])) return choice;
        expected.append(expected.ends_with('\'') ? ", '" : " '").append(spelling).append("'");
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
