#include "infer/words.hpp"

#include <algorithm>
#include <utility>

#include "text/unicode.hpp"

namespace tamis::infer {
namespace {

// Thai, Lao, Burmese, Khmer, Chinese and Japanese leave no spaces, so there each token stands for a word.
bool continues_words(char32_t c) {
  const bool unspaced = (c >= 0x0E00 && c <= 0x109F) || (c >= 0x1780 && c <= 0x17FF) ||
                        (c >= 0x2E80 && c <= 0x9FFF) || (c >= 0xF900 && c <= 0xFAFF) || c >= 0x20000;
  return !unspaced && text::CharClasses(c).has(text::CharClass::word);
}

// Without the white space around it, and with the whole of its last character: an accent, or a joined emoji.
Offset trimmed(std::string_view source, Offset offset) {
  const std::size_t begin = text::skip_spaces(source.substr(0, offset.end), offset.begin);
  std::size_t end = begin;
  if (begin < offset.end) {
    for (const std::size_t last = text::skip_spaces_back(source, offset.end); end < last;)
      end = text::grapheme_end(source, end);
  }
  return {offset.text, static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end)};
}

bool joins(std::string_view source, const Offset& word, const Offset& next) {
  if (next.begin != word.end) return next.begin < word.end;
  return continues_words(text::char_before(source, word.end).code) &&
         continues_words(text::char_at(source, next.begin).code);
}

void add_words(std::string_view source, std::span<const Attribution> pieces,
               std::vector<Attribution>& words) {
  const std::size_t earlier = words.size();
  float waiting = 0;
  for (const Attribution& piece : pieces) {
    waiting += piece.value;
    const Offset own = trimmed(source, piece.offset);
    if (own.begin == own.end) continue;
    if (words.size() == earlier || !joins(source, words.back().offset, own)) words.push_back({own});
    words.back().offset.end = std::max(words.back().offset.end, own.end);
    words.back().value += std::exchange(waiting, 0);
  }
  if (pieces.empty()) return;
  if (words.size() == earlier)
    words.push_back({{pieces.front().offset.text, pieces.front().offset.begin, pieces.back().offset.end}});
  words.back().value += waiting;
}

}  // namespace

std::vector<Token> spell_tokens(const Encoding& encoding, const text::Tokenizer& tokenizer) {
  std::vector<Token> tokens;
  tokens.reserve(encoding.ids.size());
  for (std::size_t i = 0; i < encoding.ids.size(); ++i)
    tokens.push_back({tokenizer.token(encoding.ids[i]), encoding.offsets[i]});
  return tokens;
}

std::vector<Attribution> sum_by_word(const Text& text, std::span<const Token> tokens,
                                     std::span<const float> values) {
  std::vector<Attribution> words;
  const auto add_text = [&](std::int32_t which, std::string_view source) {
    std::vector<Attribution> pieces;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (tokens[i].offset.text == which) pieces.push_back({tokens[i].offset, values[i]});
    }
    // Windows overlap.
    std::ranges::stable_sort(pieces, {}, [](const Attribution& piece) { return piece.offset.begin; });
    add_words(source, pieces, words);
  };
  add_text(0, text.first);
  if (text.second) add_text(1, *text.second);
  return words;
}

}  // namespace tamis::infer
