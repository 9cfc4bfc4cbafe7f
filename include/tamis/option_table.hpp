// The options as data, from which a front end makes its flags, recipe keys, parameters and help.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tamis/audit.hpp"
#include "tamis/calibrate.hpp"
#include "tamis/compress.hpp"
#include "tamis/convert.hpp"
#include "tamis/inspect.hpp"
#include "tamis/message.hpp"

namespace tamis {

// The spellings of an enumeration's values.
template <class T>
using Spellings = std::vector<std::pair<std::string_view, T>>;

std::string_view spelling_of(LongText policy);
std::string_view spelling_of(ModelFormat format);

// It points into an options struct, which must outlive it.
struct Option {
  // A field that takes one of a few names.
  struct Choice {
    const void* target = nullptr;
    std::vector<std::string_view> names;
    std::function<std::string_view()> get;  // empty if unset
    std::function<void(std::size_t index)> set;
  };

  // The numbers that a front end takes. A whole number's field may also stay 0, for "choose for me".
  struct Range {
    double least = 0;
    double most = HUGE_VAL;
    const char* words = nullptr;  // how training's refusal puts it; null: the code that uses it checks it
    double below = HUGE_VAL;  // training refuses this too; if it is no more than `most`, `most` is left out
  };

  // Its part in what a resumed run must share with the saved one.
  struct Resume {
    enum Part {
      undecided,
      compared,  // as it is given
      settled,   // by what the run made of it, which src/train/identity.cpp records under the key `detail`
      harmless,  // not at all, for the reason in `detail`
    } part = undecided;
    const char* detail = "";
  };

  struct Python {
    const char* name = "";  // empty: the option's own, less any "no_"
    enum Reach {
      parameter,             // of both estimators, or of the call that takes this struct
      classifier_parameter,  // of Classifier alone
      argument,              // the package sets it from the argument `name`
      absent,
    } reach = parameter;
  };

  std::string name;  // "batch_size" is --batch-size, and batch-size in a recipe; in capitals, positional
  std::variant<bool*, std::uint16_t*, int*, std::int64_t*, std::uint64_t*, double*, std::optional<double>*,
               std::string*, std::filesystem::path*, std::vector<std::string>*,
               std::vector<std::filesystem::path>*, Choice>
      field;
  std::string value;  // what the help calls the value; a choice shows its names
  std::string help;   // it may name options, as a MarkedText does
  Range range;
  Resume resume;
  Python python;
  std::string replaces;  // an option of a recipe that gives way when this one is on the command line
  bool required = false;

  bool positional() const { return name.front() >= 'A' && name.front() <= 'Z'; }
  // Such a switch clears its field.
  bool negated() const { return name.starts_with("no_"); }
};

inline Option required(Option option) {
  option.required = true;
  return option;
}

// `target` is a T, or an optional one.
template <class T, class Target>
Option::Choice choice_of(Target& target, const Spellings<T>& spellings) {
  Option::Choice choice{&target};
  for (const auto& spelling : spellings) choice.names.push_back(spelling.first);
  choice.get = [&target, spellings] {
    for (const auto& [name, value] : spellings) {
      if (target == value) return name;
    }
    return std::string_view();
  };
  choice.set = [&target, spellings](std::size_t index) { target = spellings.at(index).second; };
  return choice;
}

struct OptionGroup {
  std::string title;
  std::vector<Option> options;

  // It must be there.
  Option& operator[](std::string_view name) { return *std::ranges::find(options, name, &Option::name); }
};

OptionGroup group_of(RuntimeOptions& options);
OptionGroup group_of(LoadOptions& options);  // less its runtime
OptionGroup group_of(TableOptions& options);
OptionGroup unlabelled_group_of(TableOptions& options);
OptionGroup group_of(ExplainOptions& options);
OptionGroup group_of(ConvertOptions& options);
OptionGroup group_of(ZeroShotOptions& options);

std::vector<OptionGroup> groups_of(TrainOptions& options);
std::vector<OptionGroup> groups_of(AuditOptions& options);
std::vector<OptionGroup> groups_of(DistillOptions& options);
std::vector<OptionGroup> groups_of(QuantizeOptions& options);
std::vector<OptionGroup> groups_of(CalibrateOptions& options);

// Those of groups_of(), in one list.
std::vector<Option> options_of(TrainOptions& options);

}  // namespace tamis
