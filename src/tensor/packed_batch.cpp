#include "tensor/packed_batch.hpp"

namespace tamis {

void PackedBatch::clear() {
  ids_.clear();
  type_ids_.clear();
  offsets_.resize(1);
  keys_.clear();
  first_offsets_.resize(1);
  first_keys_.clear();
}

void PackedBatch::add(std::span<const std::int32_t> ids, std::span<const std::uint8_t> type_ids,
                      RandomKey key) {
  const auto key_at = [&](std::size_t position) {
    return static_cast<std::uint32_t>(key.fork(position).bits());
  };
  ids_.insert(ids_.end(), ids.begin(), ids.end());
  type_ids_.insert(type_ids_.end(), type_ids.begin(), type_ids.end());
  for (std::size_t position = 0; position < ids.size(); ++position) keys_.push_back(key_at(position));
  offsets_.push_back(static_cast<std::int32_t>(ids_.size()));
  first_keys_.push_back(key_at(0));
  first_offsets_.push_back(static_cast<std::int32_t>(first_keys_.size()));
}

}  // namespace tamis
