// Filling and indexing a vocabulary.
#include "text/vocabulary.hpp"

#include <algorithm>
#include <bit>

#include "base/errors.hpp"

namespace tamis::text {

void Vocabulary::reserve(std::size_t tokens, std::size_t bytes) {
  entries_.reserve(tokens);
  bytes_.reserve(bytes);
}

void Vocabulary::add(std::string_view token, std::int64_t id, const std::string& where) {
  if (id < 0 || id >= kIdMask) {
    refuse("{}: {} has id {}, but ids run from 0 to {}", where, in_quotes(token), id, kIdMask - 1);
  }
  if (bytes_.size() + token.size() >= kAbsent) refuse("{}: the tokens take more than 4 GiB", where);
  if (id >= id_limit()) entries_.resize(id + 1);
  if (entries_[id].begin != kAbsent) {
    refuse("{}: {} and {} both have id {}; the file is damaged", where,
           in_quotes(this->token(static_cast<std::int32_t>(id))), in_quotes(token), id);
  }
  entries_[id] = {static_cast<std::uint32_t>(bytes_.size()), static_cast<std::uint32_t>(token.size())};
  bytes_ += token;
  longest_ = std::max(longest_, token.size());
}

void Vocabulary::index() {
  slots_.assign(std::bit_ceil(2 * entries_.size() + 1), 0);
  distinct_ = 0;
  for (std::int32_t id = 0; id < id_limit(); ++id) {
    if (!has(id)) continue;
    const TokenHash hash(token(id));
    std::uint32_t& slot = slots_[slot_of(hash, {}, token(id))];
    distinct_ += static_cast<std::int32_t>(slot == 0);
    slot = (hash.bits() & ~kIdMask) | static_cast<std::uint32_t>(id + 1);
  }
}

}  // namespace tamis::text
