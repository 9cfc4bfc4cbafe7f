// The table of options in Python's terms: names, types, defaults and values.
#include "keywords.hpp"

#include <nanobind/stl/pair.h>

#include <concepts>
#include <type_traits>

namespace tamis::python {
namespace {

bool is_parameter(const Option& option) {
  return option.python.reach == Option::Python::parameter ||
         option.python.reach == Option::Python::classifier_parameter;
}

std::string python_name(const Option& option) {
  return *option.python.name != '\0' ? option.python.name : option.name.substr(option.negated() ? 3 : 0);
}

std::string key_of(const Option& option) { return is_parameter(option) ? python_name(option) : option.name; }

std::string quoted_names(const Option::Choice& choice) {
  std::string list;
  for (const std::string_view name : choice.names)
    list.append(list.empty() ? "'" : ", '").append(name).append("'");
  return list;
}

struct ValueReader {
  const Option& option;
  nb::object value;

  [[noreturn]] void refuse(const std::string& expected) const {
    throw InputError(key_of(option) + " must be " + expected + ", not " + nb::repr(value).c_str());
  }

  template <class T>
  void operator()(T* field) const {
    if (nb::try_cast(value, *field)) return;
    if (std::is_same_v<T, bool>) refuse("True or False");
    if (std::is_integral_v<T>) refuse("a whole number within its range");
    if (std::is_same_v<T, std::vector<std::string>>) refuse("a list of strings");
    refuse(std::is_constructible_v<std::optional<double>, T> ? "a number" : "a string");
  }

  // A model's name may be a path, and a path need not be UTF-8.
  void operator()(std::string* field) const {
    if (option.value != "MODEL" && !option.positional()) return operator()<std::string>(field);
    std::filesystem::path path;
    (*this)(&path);
    *field = path.native();
  }

  void operator()(const Option::Choice& choice) const {
    for (std::size_t i = 0; i < choice.names.size(); ++i) {
      if (nb::str(choice.names[i].data(), choice.names[i].size()).equal(value)) return choice.set(i);
    }
    refuse("one of " + quoted_names(choice));
  }
};

// A parameter's type and default. None stands for the zero or the empty value that means "choose for me".
struct Declaration {
  static std::string of(const std::string& type, const nb::object& value, bool unset) {
    return type + (unset ? " | None = None" : std::string(" = ") + nb::repr(value).c_str());
  }

  template <class T>
  std::string operator()(const T* field) const {
    const char* type = std::is_same_v<T, bool>                             ? "bool"
                       : std::is_integral_v<T>                             ? "int"
                       : std::is_constructible_v<std::optional<double>, T> ? "float"
                       : std::is_constructible_v<std::filesystem::path, T> ? "str"
                                                                           : "list[str]";
    return of(type, nb::cast(*field),
              !std::is_same_v<T, bool> && !std::is_same_v<T, double> && *field == T{});
  }

  std::string operator()(const Option::Choice& choice) const {
    return of("Literal[" + quoted_names(choice) + "]", nb::cast(std::string(choice.get())),
              choice.get().empty());
  }
};

// The engine would take a zero to mean its own choice.
void refuse_zeros(const std::vector<Option>& options, const nb::dict& given) {
  for (const Option& option : options) {
    const nb::object value = given.attr("get")(key_of(option));
    if (option.range.least == 1 && nb::isinstance<nb::int_>(value) && value < nb::int_(1))
      ValueReader{option, value}.refuse("1 or more, or None");
  }
}

}  // namespace

std::string python_word(std::string_view option) {
  TrainOptions fields;
  for (const Option& one : options_of(fields)) {
    if (one.name != option) continue;
    if (one.python.reach == Option::Python::absent) return "";
    return python_name(one) + (one.negated() ? "=False" : "");
  }
  return std::string(option);
}

void read_options(const std::vector<Option>& options, const nb::dict& given) {
  for (const Option& option : options) {
    const nb::object value = given.attr("get")(key_of(option));
    if (!value.is_none()) std::visit(ValueReader{option, value}, option.field);
  }
}

std::string parameters_source() {
  TrainOptions defaults;
  std::string source =
      "# Written by the build, from the table of options.\n"
      "from dataclasses import dataclass\nfrom typing import Literal\n";
  for (const auto reach : {Option::Python::parameter, Option::Python::classifier_parameter}) {
    source += "\n\n@dataclass(repr=False, eq=False, kw_only=True)\n";
    source += reach == Option::Python::parameter ? "class Parameters:\n" : "class ClassifierParameters:\n";
    for (const Option& option : options_of(defaults)) {
      if (option.python.reach == reach)
        source += "    " + python_name(option) + ": " + std::visit(Declaration{}, option.field) + "\n";
    }
  }
  return source;
}

void read_tables(TableOptions& table, const nb::dict& given) {
  using NamedCells = std::pair<std::string, std::vector<std::string>>;
  for (auto& [name, columns] :
       nb::cast<std::vector<std::pair<std::string, std::vector<NamedCells>>>>(given["tables"])) {
    MemoryTable rows{.name = name};
    for (auto& [title, cells] : columns) rows.columns.push_back({title, std::move(cells)});
    table.in_memory.push_back(std::make_shared<const MemoryTable>(std::move(rows)));
  }
}

TrainOptions train_options(const nb::dict& given) {
  // A fit is never resumed, so its state is not worth the time and the disk.
  TrainOptions train{.save_every = TrainOptions::kNeverSave};
  const std::vector<Option> options = options_of(train);
  refuse_zeros(options, given);
  read_options(options, given);
  read_tables(train.table, given);
  return train;
}

DistillOptions distill_options(const nb::dict& given) {
  DistillOptions distill;
  for (const OptionGroup& group : groups_of(distill)) {
    refuse_zeros(group.options, given);
    read_options(group.options, given);
  }
  read_tables(distill.training.table, given);
  return distill;
}

}  // namespace tamis::python
