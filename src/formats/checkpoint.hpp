// Named tensors, whichever format their files have.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/layout.hpp"
#include "formats/stored_file.hpp"
#include "tensor/matrix.hpp"

namespace tamis::formats {

using Metadata = std::map<std::string, std::string>;

struct StoredTensor {
  std::optional<DType> dtype;  // unset for the types that DType lacks
  std::string dtype_name;      // as the file spells it: "F32", "I64"
  std::vector<std::int64_t> shape;
  Bytes bytes;         // for Checkpoint::read; exactly the size that the shape implies, and may be unaligned
  std::string origin;  // its name in the file, if Checkpoint::translate gave it another
};

using StoredTensors = std::map<std::string, StoredTensor, std::less<>>;

// A larger table is left in its file, and only the rows that are needed are read.
inline constexpr std::size_t kLargestHeldTable = std::size_t{32} << 20U;

// Every size and offset is checked on opening, and a damaged file is an InputError. The tensors' bytes are
// not looked at where they lie, unless they are held: a file that is cut short under its mapping kills the
// process.
class Checkpoint {
 public:
  // Safetensors or a state dict, whole or by the index of its shards.
  static Checkpoint open(const fs::path& file);
  static Checkpoint open_file(const fs::path& file);  // safetensors, whatever its name

  const StoredTensor* find(std::string_view name) const;  // null if absent
  const StoredTensors& tensors() const { return tensors_; }
  const Metadata& metadata() const { return metadata_; }

  // For Tamis's own files.
  void require_version(std::string_view version) const;

  // The file, or the shards' index, to name in messages.
  const fs::path& path() const { return path_; }

  Format format() const { return format_of(path_); }
  bool is_int8() const { return format() == Format::int8; }

  // Reads each file that carries Tamis's checksum, and refuses one that fails it. An int8 file is held in
  // the same pass, but for a table beyond kLargestHeldTable.
  void verify();
  // The one that verify() compares with; empty if there is none, or if there are shards.
  std::string checksum() const;
  // For tensors that are no longer the file's own: checksum() gives this, and verify() is as before.
  void set_checksum(std::string checksum) { checksum_ = std::move(checksum); }

  // Throws Error if one of its files was written to since it was opened. So do the next three, unless the
  // bytes are held. They take any memory, a file's or not.
  void require_unchanged() const;
  void read(Bytes bytes, std::byte* target) const;
  std::vector<std::byte> read(Bytes bytes) const;
  void read_floats(const Matrix& stored, float* target) const;

  // Brings all into memory.
  void hold();
  bool is_held(Bytes bytes) const;

  // For the readers of each format. What attach() and keep() return lasts as long as the checkpoint.

  explicit Checkpoint(fs::path path) : path_(std::move(path)) {}
  StoredFile& attach(const fs::path& file);
  std::span<std::byte> keep(std::size_t bytes);
  // Refuses a name that is taken.
  void add(const std::string& name, StoredTensor tensor);
  // Offers each tensor to `convert`, which adds what is to stand in its place.
  void translate(const std::function<void(const std::string& name, StoredTensor tensor)>& convert);

  Checkpoint(Checkpoint&&) = default;
  Checkpoint& operator=(Checkpoint&&) = default;

 private:
  struct File {
    std::unique_ptr<StoredFile> contents;
    std::string checksum;  // as stated
    Crc header;            // of the bytes before the data, which starts at `data_offset`
    std::size_t data_offset = 0;
  };

  const StoredFile* file_of(Bytes bytes) const;

  fs::path path_;
  std::vector<File> files_;
  std::vector<std::vector<std::byte>> memory_;
  StoredTensors tensors_;
  Metadata metadata_;
  std::optional<std::string> checksum_;
};

// The files that a shard index lists, sorted. None of them leads out of the index's folder.
std::vector<std::string> shard_files(const fs::path& index);

// A tensor on its way to a file. One of a checkpoint must be held.
struct NamedTensor {
  std::string name;
  std::vector<std::int64_t> shape;
  Matrix values;            // of any floating-point type, with no gaps between its rows
  bool transposed = false;  // `values` has the transpose of `shape`

  // As the file is to hold it, in f32.
  std::vector<float> floats() const;
};

// Unset when a size is negative or the product overflows.
std::optional<std::uint64_t> byte_size(std::span<const std::int64_t> shape, std::uint64_t element_bytes);

// [rows, cols] to [cols, rows], for elements of any size.
void transpose_elements(std::span<const std::byte> source, Index rows, Index cols,
                        std::span<std::byte> target);

// Names what people commonly have in place of a large file.
void refuse_lfs_pointer(std::string_view file, const std::string& where);

// Of a matrix with no gaps between its rows.
inline Bytes bytes_of(const Matrix& matrix) {
  return {matrix.data, static_cast<std::size_t>(matrix.bytes())};
}

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace tamis::formats
