#include "text/covering.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "text/words.hpp"

namespace tamis::text {
namespace {

// Whether transformers' pipeline takes a token for the rest of a word. Its two tests are loose, but a model
// that was trained elsewhere is known by the entities that they give.
class PipelineRule {
 public:
  explicit PipelineRule(const Definition& definition)
      : definition_(definition), marks_subwords_(definition.stages->at("model").at("type") == "WordPiece") {
    if (const auto role = definition.roles.find("unk_token"); role != definition.roles.end())
      unknown_ = definition.find(role->second);
  }

  bool is_subword(std::string_view text, const Piece& piece) const {
    const auto [begin, end] = piece.span;
    if (piece.id == unknown_) return false;
    if (!marks_subwords_) return begin > 0 && text.substr(begin - 1, 2).find(' ') == std::string_view::npos;
    const auto added = definition_.added.find(piece.id);
    const std::string_view spelling = added != definition_.added.end()
                                          ? added->second.content
                                          : definition_.tables.vocabulary.token(piece.id);
    return count_chars(spelling) != count_chars(text.substr(begin, end - begin));
  }

 private:
  const Definition& definition_;
  bool marks_subwords_;
  std::int32_t unknown_ = kNoToken;
};

// Korean writes a name and its particle as one word, so an entity may end at any token.
bool continues_tagged_word(std::string_view text, const Word& word, Span next) {
  const char32_t c = char_at(text, next.begin).code;
  const bool hangul = c >= 0xAC00 && c <= 0xD7A3;
  return hangul ? next.begin < word.end : continues_word(text, {word.begin, word.end}, next);
}

struct FoundWords {
  std::vector<Word> words;
  std::vector<std::size_t> firsts;  // the piece that speaks for each
};

FoundWords find_words(std::span<const Piece> pieces, const Text& row, const Definition& definition,
                      WordRule rule) {
  const std::string_view text = row.first;
  const bool by_letters = rule == WordRule::letters;
  const PipelineRule pipeline(definition);
  FoundWords found;
  std::vector<Word>& words = found.words;
  const std::vector<Word> given = given_words(row);
  auto next_given = given.begin();
  std::uint32_t given_end = 0;  // of the caller's word
  bool after_blank = false;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const bool trims = by_letters || !given.empty();
    const Span span = trims ? visible_part(text, pieces[i].span) : pieces[i].span;
    // A model that was trained elsewhere has a word's tag on the lone space before it.
    const std::size_t first = after_blank && !by_letters ? i - 1 : i;
    after_blank = trims && span.begin == span.end;
    if (after_blank) continue;
    while (next_given != given.end() && next_given->end <= span.begin) ++next_given;
    if (next_given != given.end() && span.begin >= given_end) {
      if (!words.empty()) words.back().end = given_end;
      given_end = next_given->end;
      words.push_back({next_given->begin, std::max(span.end, next_given->begin)});
    } else if (words.empty() || !(by_letters ? continues_tagged_word(text, words.back(), span)
                                             : pipeline.is_subword(text, pieces[i]))) {
      words.push_back({span.begin, span.end, span.begin < given_end});
    } else {
      words.back().end = std::max(words.back().end, span.end);
      continue;
    }
    found.firsts.push_back(first);
  }
  if (!words.empty()) words.back().end = std::max(words.back().end, given_end);
  return found;
}

}  // namespace

Covering cover_pieces(std::span<const Piece> pieces, const Text& text, const Definition& definition,
                      const Frame& frame, const Fit& fit) {
  auto [words, firsts] = find_words(pieces, text, definition, fit.words);
  Covering covering{.words = std::move(words)};
  const std::size_t width = fit.max_length - frame.size();
  // The least context that a word has on each side, where the text has that much.
  const std::size_t margin = width / 8;
  auto next = firsts.begin();
  do {
    const bool from_start = next == firsts.end() || *next <= margin || pieces.size() <= width;
    const std::size_t begin = from_start ? 0 : *std::lower_bound(firsts.begin(), next, *next - margin);
    const std::size_t end = std::min(pieces.size(), begin + width);
    covering.windows.push_back(frame.wrap(pieces.subspan(begin, end - begin), {}, /*truncated=*/false));
    std::vector<std::int32_t>& own = covering.firsts.emplace_back();
    for (; next != firsts.end() && (end == pieces.size() || *next < end - margin); ++next)
      own.push_back(static_cast<std::int32_t>(frame.before.size() + *next - begin));
  } while (next != firsts.end());
  return covering;
}

}  // namespace tamis::text
