// The bytes of a file, a pipe or standard input, block by block, with gzip undone.
#pragma once

#include <memory>
#include <string>

#include "base/file_stamp.hpp"

struct z_stream_s;

namespace tamis::data {

// As messages call it.
inline std::string name_of_input(const fs::path& file) {
  return file == "-" ? "standard input" : file.string();
}

class ByteSource {
 public:
  // "-" is standard input.
  explicit ByteSource(const fs::path& file);

  // What messages call the file.
  const std::string& name() const { return name_; }
  bool is_regular_file() const { return regular_; }

  // Appends a block, which may be empty, after one read from the file at most. False at the end. Throws
  // Error if the file has changed since it was opened.
  bool read(std::string& out);

  // Whether read() would return without waiting.
  bool ready() const;

 private:
  bool read_raw();
  bool inflate_block(std::string& out);

  std::string name_;
  Descriptor file_;
  FileStamp stamp_;
  bool regular_ = false;
  bool ended_ = false;
  std::string raw_;  // read and not yet handed on
  std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> gzip_{nullptr, nullptr};
  bool inside_member_ = false;
  bool output_pending_ = false;  // the last block was full, so zlib may hold more
};

}  // namespace tamis::data
