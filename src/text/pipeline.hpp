// One text to its tokens: added tokens, normalizers, words, subwords. Special tokens come later.
#pragma once

#include <string_view>
#include <vector>

#include "text/added_tokens.hpp"
#include "text/normalizers.hpp"
#include "text/splitter.hpp"
#include "text/subwords.hpp"

namespace tamis::text {

enum class TextEnd { head, tail };

// The tokens at one end of a text.
struct Pieces {
  std::vector<Piece> items;
  bool whole = true;  // false: the text has more
};

struct Pipeline {
  AddedTokenFinder raw_tokens;
  std::vector<Normalizer> normalizers;
  AddedTokenFinder normalized_tokens;
  Splitter splitter;
  Subwords subwords;
  bool trim_offsets = false;       // a token's span leaves out its spaces
  bool keep_prefix_space = false;  // but for a single one before the first token

  // At least the first, or the last, `count` tokens of valid UTF-8, reading little more than those need.
  Pieces read(std::string_view text, std::size_t count, TextEnd end) const;

  std::string normalize(std::string_view text) const;
};

}  // namespace tamis::text
