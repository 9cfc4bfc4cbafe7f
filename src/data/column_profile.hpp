// What a column's first cells look like, and from that the order in which a message offers the columns.
#pragma once

#include <string>

#include "data/table.hpp"

namespace tamis::data {

// Counts over a column's sampled cells.
struct ColumnProfile {
  std::size_t filled = 0;
  std::size_t distinct = 0;
  std::size_t prose = 0;
  std::size_t numbers = 0;
  std::size_t whole_numbers = 0;
  std::size_t flags = 0;
  std::size_t letters = 0;

  bool is_prose() const { return 2 * prose > filled; }
  bool is_words() const { return 2 * numbers < filled; }
  bool is_flags() const { return filled > 0 && flags == filled; }

  // Every row has its own value, and that is not a measurement.
  bool is_identifier() const {
    return filled >= 8 && distinct == filled && (is_words() || whole_numbers == filled);
  }
};

ColumnProfile profile_of(Table& table, std::size_t column);

// The columns in quotes for a message, the likeliest first. One that has no name comes with a cell of it, and
// one of objects with paths into it.
std::string likely_texts(Table& table);
std::string likely_labels(Table& table);

// The same for a name that no column has: those that resemble it, then those with usual names.
std::string columns_like(const Table& table, std::string_view name);

}  // namespace tamis::data
