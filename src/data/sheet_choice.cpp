#include "data/sheet_choice.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "data/column_names.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

template <class Predicate>
std::vector<std::size_t> sheets_where(const std::vector<SheetSummary>& sheets, Predicate keep) {
  std::vector<std::size_t> kept;
  for (std::size_t i = 0; i < sheets.size(); ++i) {
    if (keep(sheets[i])) kept.push_back(i);
  }
  return kept;
}

std::string listed_sheets(const std::vector<SheetSummary>& sheets, bool filled_only) {
  std::vector<std::string> names;
  for (const SheetSummary& sheet : sheets) {
    if (sheet.filled || !filled_only) names.push_back(sheet.name);
  }
  return quoted_list(names);
}

// Notes and lists of codes have no column of texts, or lack one that the user named.
bool has_wanted_columns(const SheetSummary& sheet, const LayoutHints& hints) {
  const auto has = [&](const std::string& key) { return std::ranges::count(sheet.keys, key) > 0; };
  if (!hints.required.empty()) return std::ranges::all_of(hints.required, has);
  return std::ranges::any_of(sheet.keys, is_text_name) ||
         (!hints.preferred.empty() && std::ranges::all_of(hints.preferred, has));
}

std::size_t obvious_sheet(const std::string& file, const std::vector<SheetSummary>& sheets,
                          const LayoutHints& hints) {
  if (std::ranges::none_of(sheets, &SheetSummary::filled)) return 0;
  const auto shows_rows = [](const SheetSummary& sheet) { return sheet.visible && sheet.filled; };
  const std::vector<std::size_t> shown = sheets_where(sheets, shows_rows);
  if (shown.size() == 1) return shown.front();
  const std::vector<std::size_t> fitting = sheets_where(sheets, [&](const SheetSummary& sheet) {
    return shows_rows(sheet) && has_wanted_columns(sheet, hints);
  });
  if (fitting.size() == 1) return fitting.front();
  refuse("{}: {} sheets have rows; give @sheet one of {}", file, shown.empty() ? "only hidden" : "several",
         listed_sheets(sheets, /*filled_only=*/true));
}

}  // namespace

SheetSummary::SheetSummary(std::string_view frame) : visible(frame.at(0) == '1'), filled(frame.at(1) == '1') {
  const std::vector<std::string_view> parts = split_at(frame.substr(2), {"\0", 1});
  name = parts.at(0);
  for (std::size_t i = 1; i < parts.size(); ++i) keys.push_back(column_key(parts[i]));
}

std::size_t choose_sheet(const std::string& file, const std::vector<SheetSummary>& sheets,
                         const std::string& wanted, const LayoutHints& hints) {
  if (sheets.empty()) refuse_damaged(file, "the workbook has no sheet");
  if (wanted.empty()) return obvious_sheet(file, sheets, hints);
  const std::vector<std::size_t> named =
      sheets_where(sheets, [&](const SheetSummary& sheet) { return folded(sheet.name) == folded(wanted); });
  for (const std::size_t index : named) {
    if (named.size() == 1 || sheets[index].name == wanted) return index;
  }
  const std::vector<std::size_t> tabs =
      sheets_where(sheets, [](const SheetSummary& sheet) { return sheet.visible; });
  for (std::size_t i = 0; i < tabs.size(); ++i) {
    if (std::to_string(i + 1) == trimmed(wanted)) return tabs[i];
  }
  refuse("{}: no sheet {}; give @sheet one of {}, or a number from 1 to {}", file, in_quotes(wanted),
         listed_sheets(sheets, /*filled_only=*/false), tabs.size());
}

}  // namespace tamis::data
