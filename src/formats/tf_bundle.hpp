// TensorFlow checkpoints: PREFIX.index, and the tensors in PREFIX.data-00000-of-00001 and so on.
#pragma once

#include "formats/checkpoint.hpp"

namespace tamis::formats {

struct BundleEntry {
  StoredTensor tensor;  // without its bytes
  std::int64_t shard = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint32_t crc = 0;
};

struct BundleIndex {
  std::int64_t shards = 0;
  std::map<std::string, BundleEntry> entries;
};

BundleIndex decode_bundle_index(std::string_view file, const std::string& where);

// Verifies the checksum of each tensor for which `is_used` holds.
Checkpoint open_bundle(const fs::path& index, const std::function<bool(const std::string&)>& is_used);

// In f32, as one shard.
void write_bundle(const fs::path& prefix, std::span<const NamedTensor> tensors);

}  // namespace tamis::formats
