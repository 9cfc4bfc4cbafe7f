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

#include "base/file_stamp.hpp"
#include "formats/layout.hpp"
#include "tensor/matrix.hpp"

namespace tamis::formats {

using Metadata = std::map<std::string, std::string>;

struct StoredTensor {
  std::optional<DType> dtype;  // unset for the types that DType lacks
  std::string dtype_name;      // as the file spells it: "F32", "I64"
  std::vector<std::int64_t> shape;
  std::span<const std::byte> bytes;  // exactly the size that the shape implies; may be unaligned
  std::string origin;                // its name in the file, if Checkpoint::translate gave it another
};

using StoredTensors = std::map<std::string, StoredTensor, std::less<>>;

// Every size and offset is checked on opening, and a damaged file is an InputError.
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

  // Throws Error if one of its files was written to since it was opened.
  void require_unchanged() const;

  // Drops the pages read so far from this process's memory. They stay readable.
  void release_pages() const;

  // For the readers of each format. What map() and keep() return lasts as long as the checkpoint.

  explicit Checkpoint(fs::path path) : path_(std::move(path)) {}
  std::span<const std::byte> map(const fs::path& file);
  std::span<std::byte> keep(std::size_t bytes);
  // Refuses a name that is taken.
  void add(const std::string& name, StoredTensor tensor);
  // Offers each tensor to `convert`, which adds what is to stand in its place.
  void translate(const std::function<void(const std::string& name, StoredTensor tensor)>& convert);

  Checkpoint(Checkpoint&&) = default;
  Checkpoint& operator=(Checkpoint&&) = default;

 private:
  fs::path path_;
  struct File {
    explicit File(const fs::path& path)
        : opened(open_to_read(path)), stamp(opened.get(), path), mapped(path) {}
    Descriptor opened;
    FileStamp stamp;
    MappedFile mapped;
  };
  std::vector<std::unique_ptr<File>> files_;
  std::vector<std::vector<std::byte>> memory_;
  StoredTensors tensors_;
  Metadata metadata_;
};

// The files that a shard index lists, sorted. None of them leads out of the index's folder.
std::vector<std::string> shard_files(const fs::path& index);

// A tensor on its way to a file.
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

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace tamis::formats
