#include "tensor/packed_batch.hpp"

#include <algorithm>
#include <bit>

namespace tamis {
namespace {

// One of eight sizes between a power of two and the next, and a multiple of `least_step`.
Index bucket_of(Index count, Index least_step) {
  const auto power = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(count)));
  return round_up(count, std::max(least_step, power / 8));
}

}  // namespace

void PackedBatch::clear(RandomKey shared) {
  shared_ = shared.fork("shared");
  shared_keys_.clear();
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

std::span<const std::uint32_t> PackedBatch::shared_keys(Index count) const {
  while (std::ssize(shared_keys_) < count)
    shared_keys_.push_back(static_cast<std::uint32_t>(shared_.fork(shared_keys_.size()).bits()));
  return std::span(shared_keys_).first(count);
}

void PackedBatch::round_out(Index longest) {
  const Index real = tokens().count();
  Index fillers = 0;
  Index spare = 0;
  do {
    fillers = bucket_of(real + fillers + 1, 8) - real;
    spare = bucket_of(std::ssize(ids_) + fillers, 64) - std::ssize(ids_);
  } while (spare > fillers * std::max<Index>(longest, 2));
  // The first token is one that the model is sure to know.
  const std::vector<std::int32_t> ids(ceil_div(spare, fillers), ids_.front());
  const std::vector<std::uint8_t> type_ids(ids.size());
  for (; fillers > 0; --fillers) {
    const Index length = spare / fillers;
    add(std::span(ids).first(length), std::span(type_ids).first(length), RandomKey());
    spare -= length;
  }
}

}  // namespace tamis
