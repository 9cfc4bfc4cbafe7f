// A file as UTF-8, with its lines counted: a buffer to look ahead in and to take from.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "data/byte_source.hpp"

namespace tamis::data {

// Its views last until the next call on the Input.
struct Line {
  std::string_view text;
  std::string_view ending;  // empty on a last line that has none
  std::int64_t number = 0;

  std::size_t bytes() const { return text.size() + ending.size(); }
};

class Input {
 public:
  // An empty `encoding` is UTF-8. A byte-order mark is dropped.
  Input(const fs::path& file, const std::string& encoding);

  const std::string& name() const { return source_.name(); }
  std::string where(std::int64_t line) const;

  // The number of the line that held() starts in.
  std::int64_t line() const { return line_; }

  // What was read and not yet taken. It has not been checked as UTF-8.
  std::string_view held() const { return std::string_view(buffer_).substr(start_); }

  // Adds to held(), or returns false at the end. Refuses to hold more than the longest row.
  bool fill();

  // Takes `bytes` off the front of held(), refusing them unless they are UTF-8.
  std::string_view take(std::size_t bytes);

  // The line that starts `offset` bytes into held(), without taking or numbering it.
  std::optional<Line> peek_line(std::size_t offset);
  std::optional<Line> take_line();

  // Whether a whole line, or the end, follows `offset` without a wait for a pipe or a terminal.
  bool line_ready(std::size_t offset = 0);

  [[noreturn]] void refuse_long_row(std::int64_t line) const;

 private:
  void convert();
  std::size_t find_line_end(std::size_t from);
  std::int64_t count_lines(std::string_view text) const;
  [[noreturn]] void refuse_bytes(std::int64_t line) const;
  [[noreturn]] void refuse_invalid(std::string_view text) const;

  ByteSource source_;
  std::string encoding_;
  std::unique_ptr<void, int (*)(void*)> converter_{nullptr, nullptr};
  std::string unconverted_;
  bool unconvertible_ = false;  // reported only once the rows before it have been taken
  std::string buffer_;
  std::size_t start_ = 0;
  std::int64_t line_ = 1;
  bool ended_ = false;
  bool has_wide_ = false;  // a character outside ASCII has been taken
  // Whether a lone carriage return ends a line, as on old Macs. In any other file it is part of a text.
  std::optional<bool> returns_end_lines_;
};

// A file's extension in lower case, with its dot, and looking past ".gz".
std::string extension_of(const std::string& name);

// Refuses a workbook, a Parquet file, an archive and their like, by what they are.
void require_text_file(const std::string& name, std::string_view first_bytes, bool encoding_given);

}  // namespace tamis::data
