// BPE: a word starts as its bytes or its characters, and the best-ranked pair is merged until none is left.
#include <fmt/format.h>

#include <array>
#include <bit>
#include <optional>

#include "text/subwords.hpp"

namespace tamis::text {
namespace {

class Bpe {
 public:
  Bpe(const Vocabulary& vocabulary, std::span<const Merge> merges, const BpeRules& rules)
      : vocabulary_(&vocabulary), rules_(rules), table_(std::bit_ceil(2 * merges.size() + 1)) {
    // GPT-2 spells a printable byte as itself, and the others as U+0100 onwards.
    char32_t spare = 0x100;
    for (char32_t byte = 0; byte < byte_ids_.size(); ++byte) {
      const bool printable = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      byte_ids_[byte] = vocabulary.find(to_utf8(printable ? byte : spare++));
    }
    std::uint32_t rank = 0;
    for (const Merge& merge : merges) table_[place_of(merge.left, merge.right)] = {merge, rank++};
  }

  void operator()(std::string_view word, SubwordScratch& scratch, std::vector<Piece>& out) const {
    auto& symbols = scratch.symbols;
    auto& queue = scratch.queue;  // rank over position: the best pair, and of equals the leftmost, is on top
    spell(word, symbols);
    if (symbols.empty()) return;

    const auto rule_at = [&](std::int32_t left) -> const Rule* {
      if (left < 0 || symbols[left].next < 0) return nullptr;
      const Rule& rule = table_[place_of(symbols[left].piece.id, symbols[symbols[left].next].piece.id)];
      return rule.merge.left == kNoToken ? nullptr : &rule;
    };
    const auto offer = [&](std::int32_t left) {
      const Rule* rule = rule_at(left);
      if (rule == nullptr) return;
      queue.push_back(std::uint64_t{rule->rank} << 32U | static_cast<std::uint32_t>(left));
      std::push_heap(queue.begin(), queue.end(), std::greater());
    };
    for (std::int32_t i = 0; symbols[i].next >= 0; ++i) offer(i);

    while (!queue.empty()) {
      std::pop_heap(queue.begin(), queue.end(), std::greater());
      const std::uint64_t top = queue.back();
      queue.pop_back();
      const auto at = static_cast<std::int32_t>(top & UINT32_MAX);
      const Rule* rule = rule_at(at);
      if (rule == nullptr || rule->rank != top >> 32U) continue;  // a side has changed since the offer
      auto& left = symbols[at];
      auto& right = symbols[left.next];
      left.piece = {rule->merge.merged, {left.piece.span.begin, right.piece.span.end}};
      left.next = right.next;
      right.next = -1;
      if (left.next >= 0) symbols[left.next].previous = at;
      offer(left.previous);
      offer(at);
    }
    for (std::int32_t i = 0; i >= 0; i = symbols[i].next) out.push_back(symbols[i].piece);
  }

 private:
  struct Rule {
    Merge merge = {kNoToken, kNoToken, kNoToken};
    std::uint32_t rank = 0;
  };

  // The place of the pair's rule, or the empty one where it would go.
  std::size_t place_of(std::int32_t left, std::int32_t right) const {
    const std::uint64_t pair =
        static_cast<std::uint64_t>(left) << Vocabulary::kIdBits | static_cast<std::uint32_t>(right);
    const std::size_t mask = table_.size() - 1;
    for (std::size_t at = (pair * 0x9E3779B97F4A7C15ULL >> 40U) & mask;; at = (at + 1) & mask) {
      const Merge& merge = table_[at].merge;
      if (merge.left == kNoToken || (merge.left == left && merge.right == right)) return at;
    }
  }

  // The first symbols, linked both ways. As in `tokenizers`, an unknown one waits for the next that is known.
  void spell(std::string_view word, std::vector<SubwordScratch::Symbol>& symbols) const {
    symbols.clear();
    const auto add = [&](const Piece& piece) {
      const auto place = static_cast<std::int32_t>(symbols.size());
      symbols.push_back({piece, place - 1, place + 1});
    };
    std::optional<Span> unknown;
    const auto add_unknown = [&] {
      if (unknown) add({rules_.unknown, *unknown});
      unknown.reset();
    };
    for (std::size_t at = 0, end = 0; at < word.size(); at = end) {
      end = at + (rules_.byte_level ? 1 : char_at(word, at).size);
      const std::string_view bytes = word.substr(at, end - at);
      const std::int32_t id =
          rules_.byte_level ? byte_ids_[static_cast<unsigned char>(word[at])] : vocabulary_->find(bytes);
      if (id != kNoToken) {
        add_unknown();
        add({id, make_span(at, end)});
      } else if (rules_.fallback.spell(bytes)) {
        for (const char byte : bytes) add({rules_.fallback.of(byte), make_span(at, end)});
      } else if (rules_.unknown != kNoToken) {
        if (!rules_.fuse_unknown) add_unknown();
        unknown = make_span(unknown ? unknown->begin : at, end);
      }
    }
    add_unknown();
    if (!symbols.empty()) symbols.back().next = -1;
  }

  const Vocabulary* vocabulary_;
  BpeRules rules_;
  std::array<std::int32_t, 256> byte_ids_{};
  std::vector<Rule> table_;
};

}  // namespace

ByteTokens::ByteTokens(const Vocabulary& vocabulary) {
  for (std::size_t byte = 0; byte < ids_.size(); ++byte)
    ids_[byte] = vocabulary.find(fmt::format("<0x{:02X}>", byte));
}

Subwords bpe(const Vocabulary& vocabulary, std::span<const Merge> merges, const BpeRules& rules) {
  return Bpe(vocabulary, merges, rules);
}

}  // namespace tamis::text
