// SentencePiece's precompiled normalizer: a darts-clone double array whose leaves point at replacements.
#include <bit>
#include <cstring>
#include <optional>

#include "base/errors.hpp"
#include "text/normalizers.hpp"

namespace tamis::text {
namespace {

static_assert(std::endian::native == std::endian::little);

class Charsmap {
 public:
  // The layout: the array's size in bytes, the array, then the replacements, each ended by a zero byte.
  Charsmap(std::string_view bytes, const std::string& where) {
    std::uint32_t size = 0;
    if (bytes.size() >= sizeof size) std::memcpy(&size, bytes.data(), sizeof size);
    if (size == 0 || size % sizeof size != 0 || size > bytes.size() - sizeof size ||
        !is_utf8(bytes.substr(sizeof size + size))) {
      refuse("{}: precompiled_charsmap is damaged; fetch the file again", where);
    }
    units_.resize(size / sizeof size);
    std::memcpy(units_.data(), bytes.data() + sizeof size, size);
    replacements_ = bytes.substr(sizeof size + size);
  }

  // SentencePiece takes the longest rule at each place. `tokenizers`, which models are run with, replaces a
  // short grapheme whole by the rule for its shortest prefix, and a long one character by character.
  void operator()(const AlignedView& in, AlignedText& out) const {
    constexpr std::size_t kLongGrapheme = 6;
    for (std::size_t at = 0; at < in.text.size();) {
      const std::size_t end = grapheme_end(in.text, at);
      const bool several = at + char_at(in.text, at).size < end;
      if (several && end - at < kLongGrapheme && replace(in.slice(at, end), out)) at = end;
      while (at < end) {
        const AlignedView one = in.slice(at, at + char_at(in.text, at).size);
        if (!replace(one, out)) out.append(one.text, one.origin(0));
        at += one.text.size();
      }
    }
  }

 private:
  // Characters are matched to their origins in order, and any extra ones share the last.
  bool replace(const AlignedView& old, AlignedText& out) const {
    const std::optional<std::string_view> found = shortest_rule(old.text);
    if (!found) return false;
    std::size_t from = 0;
    for (std::size_t at = 0; at < found->size();) {
      const std::size_t size = char_at(*found, at).size;
      out.append(found->substr(at, size), old.origin(from));
      at += size;
      const std::size_t next = from + char_at(old.text, from).size;
      if (next < old.text.size()) from = next;
    }
    return true;
  }

  // A unit holds its label in the low byte, a leaf flag in bit 8, and above that the offset to its children.
  // Nothing in the array is trusted: a step outside it, or into the middle of a character, finds no rule.
  std::optional<std::string_view> shortest_rule(std::string_view key) const {
    constexpr std::uint32_t kValueFlag = 1U << 31U;
    const auto offset = [](std::uint32_t unit) { return (unit >> 10U) << ((unit & 0x200U) >> 6U); };
    std::uint32_t node = offset(units_[0]);
    for (const char byte : key) {
      const auto label = static_cast<unsigned char>(byte);
      node ^= label;
      if (label == 0 || node >= units_.size() || (units_[node] & (kValueFlag | 0xFFU)) != label) break;
      const bool has_leaf = (units_[node] & 0x100U) != 0;
      node ^= offset(units_[node]);
      if (!has_leaf) continue;
      if (node >= units_.size()) break;
      const std::size_t start = units_[node] & ~kValueFlag;
      if (start >= replacements_.size() || is_continuation(replacements_[start])) break;
      return replacements_.c_str() + start;
    }
    return std::nullopt;
  }

  std::vector<std::uint32_t> units_;
  std::string replacements_;
};

}  // namespace

Normalizer charsmap_normalizer(std::string_view charsmap, const std::string& where) {
  return Charsmap(charsmap, where);
}

}  // namespace tamis::text
