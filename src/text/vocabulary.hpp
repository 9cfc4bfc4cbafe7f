// Tokens by id and ids by token, in three flat arrays that are quick to fill.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tamis::text {

constexpr std::int32_t kNoToken = -1;

// FNV-1a. It grows a byte at a time, so all the prefixes of a word are hashed in one pass.
class TokenHash {
 public:
  TokenHash() = default;
  explicit TokenHash(std::string_view bytes) { add(bytes); }

  void add(char byte) { state_ = (state_ ^ static_cast<unsigned char>(byte)) * 0x100000001B3ULL; }
  void add(std::string_view bytes) {
    for (const char byte : bytes) add(byte);
  }

  std::uint32_t bits() const { return (state_ ^ state_ >> 29U) * 0x9E3779B97F4A7C15ULL >> 32U; }

 private:
  std::uint64_t state_ = 0xCBF29CE484222325ULL;
};

class Vocabulary {
 public:
  static constexpr unsigned kIdBits = 22;
  static constexpr std::uint32_t kIdMask = (1U << kIdBits) - 1;

  void reserve(std::size_t tokens, std::size_t bytes);

  // Filled by add(), then index(), before any find(). `where` names the source in messages.
  void add(std::string_view token, std::int64_t id, const std::string& where);
  // Of two equal tokens, the one with the higher id is found.
  void index();

  std::int32_t find(std::string_view token) const { return find(TokenHash(token), {}, token); }

  // The token spelled `head` then `rest`, whose hash the caller has.
  std::int32_t find(TokenHash hash, std::string_view head, std::string_view rest) const {
    const std::uint32_t slot = slots_[slot_of(hash, head, rest)];
    return static_cast<std::int32_t>(slot & kIdMask) - 1;
  }

  bool has(std::int32_t id) const { return id >= 0 && id < id_limit() && entries_[id].begin != kAbsent; }
  std::string_view token(std::int32_t id) const {
    return {bytes_.data() + entries_[id].begin, entries_[id].size};
  }

  std::int32_t id_limit() const { return static_cast<std::int32_t>(entries_.size()); }
  std::int32_t distinct() const { return distinct_; }
  std::size_t longest() const { return longest_; }

 private:
  static constexpr std::uint32_t kAbsent = UINT32_MAX;

  struct Entry {
    std::uint32_t begin = kAbsent;
    std::uint32_t size = 0;
  };

  // The slot that holds the token, or the empty one where it would go.
  std::size_t slot_of(TokenHash hash, std::string_view head, std::string_view rest) const {
    const std::uint32_t bits = hash.bits();
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t at = bits & mask;; at = (at + 1) & mask) {
      const std::uint32_t slot = slots_[at];
      if (slot == 0) return at;
      if ((slot ^ bits) > kIdMask) continue;
      const std::string_view found = token(static_cast<std::int32_t>(slot & kIdMask) - 1);
      if (found.starts_with(head) && found.substr(head.size()) == rest) return at;
    }
  }

  std::string bytes_;
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> slots_ = {0};  // the hash's top bits over id + 1, so a miss rarely reads a token
  std::int32_t distinct_ = 0;
  std::size_t longest_ = 0;
};

}  // namespace tamis::text
