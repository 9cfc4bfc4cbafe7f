// Named tensors in safetensors files: a reader that maps them, and a streaming writer.
#pragma once

#include <array>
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

#include "base/files.hpp"
#include "tensor/dtype.hpp"

namespace tamis::formats {

// The names that transformers gives to whole weights, and to the list of a sharded model's files.
inline constexpr std::string_view kWeightsFile = "model.safetensors";
inline constexpr std::string_view kShardIndexFile = "model.safetensors.index.json";
// A quantized model's weights. The name is not transformers', since it could not read them.
inline constexpr std::string_view kInt8WeightsFile = "tamis-int8.safetensors";

// Other forms of weights, known so that a refusal can name them.
inline constexpr std::array<std::string_view, 8> kUnreadWeightsFiles = {"pytorch_model.bin",
                                                                        "pytorch_model.bin.index.json",
                                                                        "tf_model.h5",
                                                                        "flax_model.msgpack",
                                                                        "model.onnx",
                                                                        "model.pt",
                                                                        "bert_model.ckpt.index",
                                                                        "model.ckpt.index"};

using Metadata = std::map<std::string, std::string>;

struct StoredTensor {
  std::optional<DType> dtype;  // unset for the types that DType lacks
  std::string dtype_name;      // as the file spells it: "F32", "I64"
  std::vector<std::int64_t> shape;
  std::span<const std::byte> bytes;  // mapped, exactly the size that the shape implies; may be unaligned
};

using StoredTensors = std::map<std::string, StoredTensor, std::less<>>;

// Every size and offset is checked on opening, and a damaged file is an InputError.
class Checkpoint {
 public:
  // A model folder's weights, whole or in shards.
  static Checkpoint open(const fs::path& folder);
  static Checkpoint open_file(const fs::path& file);

  const StoredTensor* find(std::string_view name) const;  // null if absent
  const StoredTensors& tensors() const { return tensors_; }
  const Metadata& metadata() const { return metadata_; }

  // For Tamis's own files.
  void require_version(std::string_view version) const;

  // The file, or the shards' index, to name in messages.
  const fs::path& path() const { return path_; }

  bool is_int8() const { return path_.filename() == kInt8WeightsFile; }

  // Gives each tensor the name that `new_name` returns, or drops it if that is empty. The file is not
  // changed.
  void rename(const std::function<std::string(const std::string&)>& new_name);

  // Drops the pages read so far from this process's memory. They stay readable.
  void release_pages() const;

  Checkpoint(Checkpoint&&) = default;
  Checkpoint& operator=(Checkpoint&&) = default;

 private:
  explicit Checkpoint(fs::path path) : path_(std::move(path)) {}
  static Checkpoint open_shards(const fs::path& index);

  fs::path path_;
  std::vector<std::unique_ptr<MappedFile>> files_;
  StoredTensors tensors_;
  Metadata metadata_;
};

// The files that a shard index lists, sorted. None of them leads out of the index's folder.
std::vector<std::string> shard_files(const fs::path& index);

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
};

}  // namespace tamis::formats
