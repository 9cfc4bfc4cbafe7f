// Numbers, times and aligned tables for people to read.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tamis::cli {

// "67,349"
std::string with_commas(std::int64_t number);

// "1 row", "2,000 rows"
std::string counted(std::int64_t number, std::string_view noun);

// "4:05", "1:04:05"
std::string clock_time(double seconds);

// At most `bytes` of `text`, cut between characters, with "..." at the end if anything was cut.
std::string shortened(std::string_view text, std::size_t bytes);

// The terminal columns that `text` fills.
std::size_t display_width(std::string_view text);

using Grid = std::vector<std::vector<std::string>>;

// Indented lines with their columns aligned: the first `left_columns` to the left, the others to the right.
// Every cell is made printable.
std::string aligned(Grid grid, std::size_t left_columns = 1);

// "12 (3.5%) handed on to the large model"
std::string handed_on_words(std::int64_t handed_on, std::int64_t rows);

}  // namespace tamis::cli
