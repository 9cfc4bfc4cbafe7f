// What passes between the library and a worker: frames of one letter, a 32-bit length and that many bytes.
// workers/workbook.py has the same letters.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace tamis::data {

enum class Tag : char {
  column = 'c',   // from a reader, a digit for its CellType and its name; to a writer, JSON
  sheet = 's',    // from a reader, what SheetSummary reads; back, the chosen one's index
  value = 'v',    // a cell
  nested = 'j',   // a cell that is a list or a struct, as JSON
  binary = 'b',   // a cell whose bytes are not UTF-8, in hexadecimal
  formula = 'f',  // a cell whose formula has no saved result: its address
  row = 'r',      // ends a row; a sheet's has its number
  end = 'z',      // ends the columns or the sheets, and then the rows
  warning = 'w',
  refusal = 'x',  // the file is at fault
  failure = 'e',
};

struct Frame {
  Tag tag = Tag::end;
  std::string bytes;
};

// The descriptor on which a worker has its file. Frames go by its standard input and output.
inline constexpr int kWorkersFile = 3;

inline constexpr std::size_t kFrameHeadBytes = 1 + sizeof(std::uint32_t);

inline void append_frame(std::string& out, Tag tag, std::string_view bytes = {}) {
  const auto size = static_cast<std::uint32_t>(bytes.size());
  out.append(1, static_cast<char>(tag)).append(reinterpret_cast<const char*>(&size), sizeof size);
  out.append(bytes);
}

inline std::size_t frame_size(const char* head) {
  std::uint32_t size = 0;
  std::memcpy(&size, head + 1, sizeof size);
  return size;
}

}  // namespace tamis::data
