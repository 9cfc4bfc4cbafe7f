#include "infer/words.hpp"

#include <algorithm>
#include <utility>

#include "text/words.hpp"

namespace tamis::infer {
namespace {

void add_words(std::string_view source, std::span<const Attribution> pieces,
               std::vector<Attribution>& words) {
  const std::size_t earlier = words.size();
  float waiting = 0;
  for (const Attribution& piece : pieces) {
    waiting += piece.value;
    const text::Span own = text::visible_part(source, {piece.offset.begin, piece.offset.end});
    if (own.begin == own.end) continue;
    if (words.size() == earlier ||
        !text::continues_word(source, {words.back().offset.begin, words.back().offset.end}, own))
      words.push_back({{piece.offset.text, own.begin, own.end}});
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
