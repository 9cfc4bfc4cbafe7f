#include "data/label_filter.hpp"

#include <algorithm>

#include "base/notes.hpp"
#include "data/label_cells.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

bool is_any_missing_mark(std::string_view cell) {
  return cell.empty() || cell == "NA" || marks_missing_value(cell);
}

}  // namespace

void LabelFilter::Tally::add(const Row& row) {
  if (rows++ == 0) first_line = row.line;
}

LabelFilter::LabelFilter(Table& table, Columns labels, std::span<const std::string> skip_label,
                         bool every_row)
    : table_(table),
      labels_(std::move(labels)),
      exported_(table, labels_),
      every_row_(every_row),
      skip_label_(skip_label.begin(), skip_label.end()) {
  for (const std::string& label : skip_label) {
    keys_.push_back(label_key(label));
    skips_missing_ = skips_missing_ || is_any_missing_mark(trimmed(label));
  }
}

bool LabelFilter::is_skipped(std::string_view cell) const {
  if (keys_.empty()) return false;
  cell = unwrapped(trimmed(cell));
  if ((skips_missing_ && is_any_missing_mark(cell)) || std::ranges::count(keys_, label_key(cell)) > 0)
    return true;
  const LabelList list = is_enclosed(cell) ? read_label_list(cell) : LabelList();
  return list.items.size() == 1 && !list.scored &&
         std::ranges::count(keys_, label_key(list.items[0].name)) > 0;
}

bool LabelFilter::keeps(const Row& row) {
  const Standing standing = every_row_ ? Standing::good : exported_.standing(row);
  if (standing != Standing::good) standings_[standing].add(row);
  if (standing >= Standing::unannotated) return false;
  if (std::ranges::any_of(labels_, [&](std::size_t column) { return is_skipped(row.cells[column]); })) {
    skipped_.add(row);
    return false;
  }
  ++kept_;
  return true;
}

bool LabelFilter::next(Row& row) {
  while (table_.next(row)) {
    if (keeps(row)) return true;
  }
  return false;
}

void LabelFilter::report(Observer* observer) const {
  for (const auto& [standing, tally] : standings_) {
    const std::string place = table_.where(tally.first_line);
    if (standing == Standing::disputed) {
      warn(observer,
           "{}: the annotators differ, so the commonest answer is taken, or the last of equals ({})", place,
           counted(tally.rows, "row"));
    } else if (standing == Standing::doubted) {
      warn(observer,
           "{}: \"answer\" is reject or ignore, but the label is taken as true ({}); if the file is "
           "Prodigy's, "
           "remove those rows, or keep its key _task_hash",
           place, counted(tally.rows, "row"));
    } else {
      warn(observer, "{}: skipped {} {}, of which this is the first", place, counted(tally.rows, "row"),
           standing == Standing::unannotated ? "with no annotation"
           : standing == Standing::rejected  ? "whose label was rejected"
                                             : "that the annotator ignored");
    }
  }
  if (!skip_label_.empty())
    note(observer, "{}: skipped {} with the label {}", table_.name(), counted(skipped_.rows, "row"),
         quoted_list(skip_label_));
  if (kept_ == 0) {
    refuse("{}: every row was skipped; {}", table_.name(),
           MarkedText(skipped_.rows > 0 ? "check @skip_label" : "give a file with accepted annotations"));
  }
}

}  // namespace tamis::data
