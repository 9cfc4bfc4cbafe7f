// What a tagger gives one tag to.
#pragma once

#include <cstdint>
#include "base/errors.hpp"
#include "tamis/text.hpp"

namespace tamis {

struct Word {
  std::uint32_t begin = 0;  // bytes of the text
  std::uint32_t end = 0;
  bool inner = false;  // the caller's own word began earlier, so no entity starts or ends before this
};

// Those that `word_ends` gives, without the white space around them. One of white space alone is empty.
inline std::vector<Word> given_words(const Text& text) {
  const auto is_space = [&](std::uint32_t at) { return static_cast<unsigned char>(text.first[at]) <= ' '; };
  std::vector<Word> words;
  std::uint32_t begin = 0;
  for (const std::uint32_t end : text.word_ends) {
    if (end < begin || end > text.first.size())
      refuse("the ends of a text's words must be in order, and within it");
    Word& word = words.emplace_back(Word{begin, end});
    while (word.begin < word.end && is_space(word.begin)) ++word.begin;
    while (word.begin < word.end && is_space(word.end - 1)) --word.end;
    begin = end;
  }
  return words;
}

}  // namespace tamis
