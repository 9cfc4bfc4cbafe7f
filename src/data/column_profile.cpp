#include "data/column_profile.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "base/errors.hpp"
#include "data/column_names.hpp"
#include "data/field_path.hpp"
#include "data/label_list.hpp"

namespace tamis::data {
namespace {

// Whether one of `words` is a word of the name, as "sentiment" is of "shop_sentiment".
bool has_word_of(const std::string& name, std::string_view words) {
  std::string parted = folded(name);
  std::ranges::replace_if(
      parted, [](char c) { return c == '_' || c == '-' || c == '.'; }, ' ');
  return is_one_of(column_key(name), words) ||
         std::ranges::any_of(split_at(parted, " "),
                             [&](std::string_view word) { return is_one_of(word, words); });
}

// The highest `merit` first, and equals in the file's order.
template <class Merit>
std::vector<std::size_t> ranked_columns(const Table& table, Merit merit) {
  std::vector<std::size_t> columns(table.columns().size());
  std::iota(columns.begin(), columns.end(), 0);
  std::vector<decltype(merit(0))> merits;
  std::ranges::transform(columns, std::back_inserter(merits), merit);
  std::ranges::stable_sort(columns, std::greater(), [&](std::size_t column) { return merits[column]; });
  return columns;
}

std::string offered(Table& table, std::span<const std::size_t> columns) {
  constexpr std::size_t kShown = 12;
  constexpr std::size_t kExamples = 2;
  constexpr std::size_t kPaths = 3;
  std::string list;
  for (std::size_t i = 0; i < std::min(columns.size(), kShown); ++i) {
    const std::string& name = table.columns()[columns[i]];
    list += (i == 0 ? "" : ", ") + in_quotes(name);
    if (table.sample().empty()) continue;
    const std::string& cell = table.sample().front().cells[columns[i]];
    if (const auto value = parse_literal(cell); value && value->kind == Literal::Kind::object) {
      const std::vector<std::string> paths = paths_in(*value, name);
      list += fmt::format(" (with {})", quoted_list(std::span(paths).first(std::min(paths.size(), kPaths))));
    } else if (i < kExamples && name == std::to_string(columns[i] + 1)) {
      list += fmt::format(" (as in {})", in_quotes(cell));
    }
  }
  return columns.size() > kShown ? fmt::format("{} and {} more", list, columns.size() - kShown) : list;
}

}  // namespace

ColumnProfile profile_of(Table& table, std::size_t column) {
  ColumnProfile profile;
  std::unordered_set<std::string_view> seen;
  for (const Row& row : table.sample()) {
    const std::string_view cell = trimmed(row.cells[column]);
    if (cell.empty()) continue;
    const std::optional<double> number = parse_number(cell, /*decimal_comma=*/true);
    seen.insert(cell);
    ++profile.filled;
    if (is_prose(cell)) {
      const LabelList list = read_label_list(cell.substr(0, is_enclosed(cell) ? cell.size() : 1000));
      const bool listed =
          positional_values(list).size() > 1 ||
          (list.written && (list.fault.empty() || cell.starts_with("[\"") || cell.starts_with('{')));
      profile.prose += listed ? 0 : 1;
    }
    profile.numbers += number ? 1 : 0;
    profile.whole_numbers += number && cell.find_first_of(".,") == std::string_view::npos ? 1 : 0;
    profile.flags += number == 0.0 || number == 1.0 || is_one_of(column_key(cell), "true false") ? 1 : 0;
    profile.letters += std::ranges::count_if(cell, [](unsigned char c) { return c >= 'A'; });
  }
  profile.distinct = seen.size();
  return profile;
}

std::string likely_texts(Table& table) {
  return offered(table, ranked_columns(table, [&](std::size_t column) {
                   const ColumnProfile profile = profile_of(table, column);
                   const std::string& name = table.columns()[column];
                   const bool varied_prose = profile.is_prose() && 2 * profile.distinct > profile.filled;
                   return std::tuple(is_text_name(column_key(name)), varied_prose,
                                     has_word_of(name, kTextNames[0]) || has_word_of(name, kTextNames[1]),
                                     profile.letters);
                 }));
}

std::string likely_labels(Table& table) {
  return offered(table, ranked_columns(table, [&](std::size_t column) {
                   const ColumnProfile profile = profile_of(table, column);
                   const std::string& name = table.columns()[column];
                   const bool named = has_word_of(name, kLabelNames[0]) || has_word_of(name, kLabelNames[1]);
                   const bool repeats =
                       profile.distinct > 1 && 2 * profile.distinct <= profile.filled && !profile.is_prose();
                   return std::tuple(repeats, named, !is_bookkeeping(name),
                                     !is_text_name(column_key(name)) && !profile.is_prose(),
                                     repeats ? -static_cast<std::int64_t>(profile.distinct) : 0);
                 }));
}

std::string columns_like(const Table& table, std::string_view name) {
  const std::string wanted = column_key(name);
  const auto merit = [&](std::size_t column) {
    // A list that is shown whole is easiest to read in the file's order.
    constexpr std::size_t kShort = 12;
    if (table.columns().size() <= kShort) return std::tuple(false, std::ptrdiff_t{0}, false);
    const std::string key = column_key(table.columns()[column]);
    const std::ptrdiff_t alike = std::ranges::mismatch(key, wanted).in1 - key.begin();
    return std::tuple(key.find(wanted) != std::string::npos, alike > 2 ? alike : 0, is_usual_name(key));
  };
  std::vector<std::string> names;
  for (const std::size_t column : ranked_columns(table, merit)) names.push_back(table.columns()[column]);
  return quoted_list(names);
}

}  // namespace tamis::data
