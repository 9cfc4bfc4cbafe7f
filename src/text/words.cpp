#include "text/words.hpp"

namespace tamis::text {
namespace {

// Thai, Lao, Burmese, Khmer, Chinese and Japanese leave no spaces, so there each token stands for a word.
bool continues_words(char32_t c) {
  const bool unspaced = (c >= 0x0E00 && c <= 0x109F) || (c >= 0x1780 && c <= 0x17FF) ||
                        (c >= 0x2E80 && c <= 0x9FFF) || (c >= 0xF900 && c <= 0xFAFF) || c >= 0x20000;
  return !unspaced && CharClasses(c).has(CharClass::word);
}

}  // namespace

Span visible_part(std::string_view text, Span token) {
  const std::size_t begin = skip_spaces(text.substr(0, token.end), token.begin);
  std::size_t end = begin;
  if (begin < token.end) {
    for (const std::size_t last = skip_spaces_back(text, token.end); end < last;)
      end = grapheme_end(text, end);
  }
  return make_span(begin, end);
}

bool continues_word(std::string_view text, Span word, Span next) {
  if (next.begin != word.end) return next.begin < word.end;
  return continues_words(char_before(text, word.end).code) && continues_words(char_at(text, next.begin).code);
}

}  // namespace tamis::text
