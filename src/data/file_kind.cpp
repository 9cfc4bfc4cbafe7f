// What a file's name and first bytes say about it.
#include "data/input.hpp"

#include <array>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "data/binary_file.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

using namespace std::string_view_literals;

struct ForeignKind {
  std::string_view extensions;
  std::size_t offset;
  std::string_view signature;
  std::string_view advice;
};

constexpr std::array<ForeignKind, 10> kForeignKinds{{
    {".xlsb", 0, "", "a binary Excel workbook; save it as .xlsx"},
    {"", 0, "\xD0\xCF\x11\xE0", "an old or encrypted Excel workbook; save it as .xlsx, with no password"},
    {".ods .numbers", 30, "mimetypeapplication/vnd.oasis", "a spreadsheet workbook; save it as .xlsx or CSV"},
    {"", 0, "FEA1\0"sv, "a Feather file of version 1; save it again as version 2, or as Parquet"},
    {"", 0, "SQLite format 3\0"sv, "an SQLite database; export the table as CSV"},
    {"", 257, "ustar\0"sv, "a tar archive; unpack it"},
    {".tar .tgz", 257, "ustar  \0"sv, "a tar archive; unpack it"},
    {".bz2", 4, "1AY&SY", "compressed with bzip2; unpack it, or use gzip"},
    {".xz", 0, "\xFD\x37zXZ", "compressed with xz; unpack it, or use gzip"},
    {".zst", 0, "\x28\xB5\x2F\xFD", "compressed with zstd; unpack it, or use gzip"},
}};

}  // namespace

std::string extension_of(const std::string& name) {
  const fs::path path(folded(name));
  return (path.extension() == ".gz" ? path.stem() : path).extension().string();
}

void require_text_file(const std::string& name, std::string_view first_bytes, bool encoding_given) {
  const std::string extension = extension_of(name);
  for (const ForeignKind& kind : kForeignKinds) {
    if (is_one_of(extension, kind.extensions) ||
        (!kind.signature.empty() && first_bytes.size() > kind.offset &&
         first_bytes.substr(kind.offset).starts_with(kind.signature))) {
      refuse("{}: this is {}", name, kind.advice);
    }
  }
  // From a pipe or from gzip, or under another @format.
  if (const FileFormat format = binary_format_in(first_bytes); format != FileFormat::automatic) {
    refuse("{}: this is {}", name,
           MarkedText(format == FileFormat::parquet ? "a Parquet file; give @format parquet"
                      : format == FileFormat::arrow
                          ? "an Arrow file; give @format arrow"
                          : "a zip archive; unpack it, or if it is an Excel workbook give @format xlsx"));
  }
  if (first_bytes.starts_with("version https://git-lfs")) {
    refuse("{}: this is a Git LFS pointer, not the data; fetch it with `git lfs pull`", name);
  }
  if (encoding_given) return;
  if (first_bytes.starts_with("\xFF\xFE") || first_bytes.starts_with("\xFE\xFF")) {
    refuse("{}, line 1: not UTF-8, but marked as UTF-16; add @encoding UTF-16", name);
  }
  // UTF-16 with no mark can be valid UTF-8, with a NUL beside each letter.
  const std::string_view start = first_bytes.substr(0, 4);
  if (start.find('\0') != start.rfind('\0')) {
    refuse("{}, line 1: not UTF-8 text; if it is text, name its encoding, such as @encoding UTF-16LE", name);
  }
}

}  // namespace tamis::data
