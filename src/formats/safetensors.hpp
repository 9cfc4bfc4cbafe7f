// Safetensors files: a little-endian length, then JSON that places each tensor, then their bytes.
#pragma once

#include "formats/checkpoint.hpp"

namespace tamis::formats {

struct SafetensorsContents {
  StoredTensors tensors;
  Metadata metadata;
};

// In the metadata of each file that Tamis writes: the checksum of the whole file.
inline constexpr std::string_view kChecksumKey = "tamis_crc32";

// The bytes before the data, or as many as decode_safetensors needs to refuse the file.
std::string read_safetensors_header(const StoredFile& file);
Crc sum_safetensors_header(std::string header);

// `file` is the whole file, and the tensors point into it. Only `text`, its beginning, is looked at. `where`
// names it in messages.
SafetensorsContents decode_safetensors(std::string_view text, Bytes file, const std::string& where);

// The checksum that a file states, unverified; empty if it has none.
std::string stated_checksum(const fs::path& file);

struct TensorSpec {
  std::string name;
  DType dtype;
  std::vector<std::int64_t> shape;
};

// The same tensors always give the same bytes. The data starts on a 64-byte boundary; the format allows no
// gaps, so later tensors are as aligned as the sizes before them. The file appears only at commit().
class SafetensorsWriter {
 public:
  SafetensorsWriter(const fs::path& path, std::span<const TensorSpec> tensors,
                    const Metadata& metadata = {{"format", "pt"}});

  // The tensors' bytes in the order given, in pieces of any size.
  void write(std::span<const std::byte> bytes);
  void commit();

 private:
  fs::path path_;
  AtomicFile file_;
  std::uint64_t remaining_ = 0;
  Crc crc_;
  std::size_t digits_offset_ = 0;
};

}  // namespace tamis::formats
