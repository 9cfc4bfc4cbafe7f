// Where results go: standard output, or a file that appears whole or not at all. Every write is checked.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "tamis/claim.hpp"

struct gzFile_s;

namespace tamis::cli {

class Output {
 public:
  // An empty path or "-" is standard output. A device or a pipe is written directly. A name that ends in .gz
  // is compressed.
  explicit Output(const std::filesystem::path& path = {});
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  bool is_standard() const { return !owned_; }
  bool is_terminal() const;
  const std::string& name() const { return name_; }
  int descriptor() const { return descriptor_; }

  void write(std::string_view bytes);

  // Whether overwrite_start() can work, as it cannot on a pipe.
  bool is_file() const { return !temporary_.empty(); }
  void overwrite_start(std::string_view bytes);

  // Puts the file under its name. Without this call, what stood there stays.
  void commit();

 private:
  void open_temporary();
  std::string cannot_write() const;

  std::string name_ = "standard output";
  std::filesystem::path target_;
  std::optional<Claim> claim_;
  std::filesystem::path temporary_;
  int descriptor_ = 1;
  bool owned_ = false;
  gzFile_s* gzip_ = nullptr;
};

// In lower case, with its dot.
std::string lower_extension(const std::filesystem::path& path);

// Writes to standard output.
void print(std::string_view text);

// Whether the two are one regular file. "-" stands for standard input, and "-" or nothing for standard
// output.
bool is_same_file(const std::filesystem::path& input, const std::filesystem::path& output);

void refuse_overwriting(const std::filesystem::path& input, const std::filesystem::path& output);

// A page replaces only a page: any other file could be rows, or a part of the model. `flag` names `page`.
void require_page_or_nothing(const std::filesystem::path& page, std::string_view flag);

}  // namespace tamis::cli
