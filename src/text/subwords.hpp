// The three models that cut a word into tokens of a vocabulary.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "text/aligned.hpp"
#include "text/vocabulary.hpp"

namespace tamis::text {

// Working memory that one text's words share.
struct SubwordScratch {
  struct Symbol {
    Piece piece;
    std::int32_t previous;
    std::int32_t next;
  };
  struct Path {
    double score;
    std::int32_t id;
    std::uint32_t start;
  };

  std::vector<TokenHash> hashes;     // WordPiece
  std::vector<Symbol> symbols;       // BPE
  std::vector<std::uint64_t> queue;  // BPE
  std::vector<Path> paths;           // Unigram
};

// Appends a word's tokens, with spans inside the word. The vocabulary must outlive it.
using Subwords = std::function<void(std::string_view word, SubwordScratch&, std::vector<Piece>&)>;

struct WordPieceRules {
  std::int32_t unknown = kNoToken;
  std::string continuation;      // marks a token inside a word
  std::size_t longest_word = 0;  // characters; a longer word is unknown
};

Subwords wordpiece(const Vocabulary& vocabulary, WordPieceRules rules);

struct Merge {
  std::int32_t left;
  std::int32_t right;
  std::int32_t merged;
};

// The tokens <0x00> to <0xFF>, which spell what has no token of its own.
class ByteTokens {
 public:
  ByteTokens() { ids_.fill(kNoToken); }
  explicit ByteTokens(const Vocabulary& vocabulary);

  std::int32_t of(char byte) const { return ids_[static_cast<unsigned char>(byte)]; }
  bool spell(std::string_view bytes) const {
    return std::ranges::all_of(bytes, [this](char byte) { return of(byte) != kNoToken; });
  }

 private:
  std::array<std::int32_t, 256> ids_{};
};

struct BpeRules {
  std::int32_t unknown = kNoToken;  // for a symbol with no token; without it the symbol is dropped
  bool fuse_unknown = false;
  bool byte_level = true;  // a word starts as its bytes, and not as its characters
  ByteTokens fallback;
};

// Earlier merges are applied first.
Subwords bpe(const Vocabulary& vocabulary, std::span<const Merge> merges, const BpeRules& rules);

// `scores` are log probabilities by id, and must outlive the result too.
Subwords unigram(const Vocabulary& vocabulary, std::span<const double> scores, std::int32_t unknown,
                 const ByteTokens& fallback);

}  // namespace tamis::text
