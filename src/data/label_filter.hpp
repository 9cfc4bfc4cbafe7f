// Leaves out the labelled rows that the user asked to skip, or that an export says have no label.
#pragma once

#include <map>

#include "data/exports.hpp"

namespace tamis::data {

class LabelFilter {
 public:
  // Call it before the table's next(). `labels` are the label columns. With `every_row`, what an export
  // says of a row is not heeded.
  LabelFilter(Table& table, Columns labels, std::span<const std::string> skip_label, bool every_row);

  // The table's next row that is kept.
  bool next(Row& row);

  // Tells how many were left out, and why. Refuses a table of which none was kept.
  void report(Observer* observer) const;

 private:
  struct Tally {
    std::size_t rows = 0;
    std::int64_t first_line = 0;

    void add(const Row& row);
  };

  bool keeps(const Row& row);
  bool is_skipped(std::string_view cell) const;

  Table& table_;
  Columns labels_;
  ExportedRows exported_;
  bool every_row_;
  std::vector<std::string> skip_label_;
  std::vector<std::string> keys_;
  bool skips_missing_ = false;
  std::map<Standing, Tally> standings_;
  Tally skipped_;
  std::size_t kept_ = 0;
};

}  // namespace tamis::data
