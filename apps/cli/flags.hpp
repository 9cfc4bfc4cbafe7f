// The kinds of flag, each checking its value, and the flags that several commands share.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>

#include "command.hpp"
#include "tamis/metrics.hpp"
#include "tamis/options.hpp"

namespace tamis::cli {

// The spellings of an enumeration's values.
template <class T, std::size_t N>
using Names = std::array<std::pair<std::string_view, T>, N>;

inline constexpr Names<LongText, 3> kLongTextNames{
    {{"head", LongText::head}, {"head-tail", LongText::head_tail}, {"windows", LongText::windows}}};

template <class T, std::size_t N>
std::string name_of(T value, const Names<T, N>& names) {
  const auto found =
      std::find_if(names.begin(), names.end(), [&](auto name) { return name.second == value; });
  return std::string(found->first);
}

enum class Range {
  not_negative,
  up_to_one,
  below_one,
};

std::uint64_t parse_whole(const std::string& word, std::uint64_t least, std::uint64_t most);
double parse_real(const std::string& word, Range range);
[[noreturn]] void refuse_value(const std::string& word, const std::string& expected);

// Each of these writes to `target`, which must outlive the flag.

template <class T>
Flag text_flag(std::string name, std::string value, T& target, std::string help) {
  return {std::move(name), std::move(value), std::move(help),
          [&target](const std::string& word) { target = word; }};
}

template <class T>
Flag whole_flag(std::string name, std::string value, T& target, unsigned least, std::string help) {
  return {std::move(name), std::move(value), std::move(help), [&target, least](const std::string& word) {
            target = static_cast<T>(parse_whole(word, least, std::numeric_limits<T>::max()));
          }};
}

template <class T>
Flag real_flag(std::string name, std::string value, T& target, Range range, std::string help) {
  return {std::move(name), std::move(value), std::move(help),
          [&target, range](const std::string& word) { target = parse_real(word, range); }};
}

template <class Target, class Choices>
Flag choice_flag(std::string name, Target& target, const Choices& names, std::string help) {
  std::string choices;
  for (const auto& choice : names) choices.append(choices.empty() ? "" : "|").append(choice.first);
  return {std::move(name), choices, std::move(help), [&target, names, choices](const std::string& word) {
            const auto found =
                std::find_if(names.begin(), names.end(), [&](auto choice) { return choice.first == word; });
            if (found == names.end()) refuse_value(word, "one of " + choices);
            target = found->second;
          }};
}

// A name that starts with "no-" clears `target`; any other sets it.
Flag switch_flag(std::string name, bool& target, std::string help);

// Columns, given as several values or with commas between them.
Flag columns_flag(std::string name, std::string value, std::vector<std::string>& target, std::string help);

Flag required(Flag flag);
Flag model_argument(std::string& model);
Flag revision_flag(std::string& revision);
Flag json_flag(bool& json);

FlagGroup text_table_flags(TableOptions& table);
FlagGroup labelled_table_flags(TableOptions& table);
FlagGroup load_flags(LoadOptions& load);
FlagGroup runtime_flags(RuntimeOptions& runtime);

}  // namespace tamis::cli
