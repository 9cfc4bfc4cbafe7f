// Checks a flag's value, and writes it to the option's field.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <concepts>
#include <limits>

#include "command.hpp"
#include "tamis/error.hpp"

namespace tamis::cli {
namespace {

struct Setter {
  const Option& option;
  const std::string& word;
  const std::string& where;

  [[noreturn]] void refuse(const std::string& expected) const {
    throw InputError(fmt::format("{} must be {}, not \"{}\"", where, expected, word));
  }

  template <class T>
  bool parse(T& number) const {
    const char* end = word.data() + word.size();
    const auto result = std::from_chars(word.data(), end, number);
    return result.ec == std::errc() && result.ptr == end;
  }

  void operator()(bool* field) const {
    if (word != "true" && word != "false") refuse("true or false");
    *field = (word == "true") != option.negated();
  }

  template <std::integral T>
  void operator()(T* field) const {
    const auto least = static_cast<T>(option.range.least);
    const T most =
        std::isinf(option.range.most) ? std::numeric_limits<T>::max() : static_cast<T>(option.range.most);
    if (word.starts_with('-') || !parse(*field) || *field < least || *field > most)
      refuse(fmt::format("a whole number from {} to {}", least, most));
  }

  void operator()(double* field) const {
    const Option::Range& range = option.range;
    const bool open = range.below <= range.most;
    if (parse(*field) && *field >= range.least && (open ? *field < range.most : *field <= range.most)) return;
    if (std::isinf(range.most)) refuse(fmt::format("a number, {} or more", range.least));
    refuse(fmt::format("a number from {} to {}{}", range.least, open ? "less than " : "", range.most));
  }

  void operator()(std::optional<double>* field) const { (*this)(&field->emplace()); }
  void operator()(std::string* field) const { *field = word; }
  void operator()(std::filesystem::path* field) const { *field = word; }
  void operator()(std::vector<std::filesystem::path>* field) const { field->emplace_back(word); }

  // Columns may also be given with commas between them.
  void operator()(std::vector<std::string>* field) const {
    if (!option.value.starts_with("COLUMN")) return field->push_back(word);
    for (std::size_t begin = 0; begin <= word.size();) {
      const std::size_t end = std::min(word.find(',', begin), word.size());
      if (end == begin) refuse("columns with one comma between them");
      field->push_back(word.substr(begin, end - begin));
      begin = end + 1;
    }
  }

  void operator()(const Option::Choice& choice) const {
    const auto found = std::ranges::find(choice.names, word);
    if (found == choice.names.end()) refuse("one of " + value_name(option));
    choice.set(found - choice.names.begin());
  }
};

}  // namespace

std::string spelling(const Option& option) {
  return option.positional() ? option.name : flag_of(option.name);
}

std::string value_name(const Option& option) {
  const auto* choice = std::get_if<Option::Choice>(&option.field);
  return choice != nullptr ? fmt::format("{}", fmt::join(choice->names, "|")) : option.value;
}

bool is_switch(const Option& option) { return std::holds_alternative<bool*>(option.field); }

bool takes_many(const Option& option) {
  return std::holds_alternative<std::vector<std::string>*>(option.field) ||
         std::holds_alternative<std::vector<std::filesystem::path>*>(option.field);
}

void set_value(const Option& option, const std::string& word, const std::string& where) {
  std::visit(Setter{option, word, where}, option.field);
}

Option model_argument(std::string& model) { return {"MODEL", &model, "", "A folder or a Hub name"}; }

Option json_flag(bool& json) { return {"json", &json, "", "Print JSON"}; }

std::vector<OptionGroup> with_json(std::vector<OptionGroup> groups, bool& json) {
  groups.front().options.push_back(json_flag(json));
  return groups;
}

OptionGroup without(OptionGroup group, std::string_view option) {
  std::erase_if(group.options, [&](const Option& one) { return one.name == option; });
  return group;
}

}  // namespace tamis::cli
