// Runs the pipeline over a text, or over just enough of one end.
#include "text/pipeline.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace tamis::text {
namespace {

AlignedView normalized(const std::vector<Normalizer>& steps, AlignedView text,
                       std::array<AlignedText, 2>& buffers) {
  for (std::size_t i = 0; i < steps.size(); ++i) {
    AlignedText& out = buffers[i % 2];
    out.reset(text.text.size() + 16);
    steps[i](text, out);
    text = out.view();
  }
  return text;
}

// Tokenizes bytes [begin, end) of a text as if they were all of it.
class Pass {
 public:
  Pass(const Pipeline& pipeline, std::string_view text, std::size_t begin, std::size_t end)
      : pipeline_(&pipeline), original_(text) {
    const std::size_t guess = (end - begin) / 3 + 4;
    pieces.reserve(guess);
    word_starts.reserve(guess);
    words_.reserve(guess);
    const auto on_token = [&](std::int32_t id, const AlignedView& token) { add_token(id, token); };
    const auto on_raw_text = [&](const AlignedView& raw) {
      pipeline.normalized_tokens.split(
          normalized(pipeline.normalizers, raw, normalized_),
          [&](const AlignedView& part) { add_words(part); }, on_token);
    };
    pipeline.raw_tokens.split(AlignedView{text}.slice(begin, end), on_raw_text, on_token);
  }

  std::vector<Piece> pieces;
  std::vector<std::uint32_t> word_starts;  // places in `pieces`

 private:
  void add_token(std::int32_t id, const AlignedView& token) {
    word_starts.push_back(pieces.size());
    pieces.push_back({id, token.origin(0, token.text.size())});
    if (!pipeline_->trim_offsets) return;
    trim(pieces.size() - 1, count_chars(token.text.substr(0, skip_spaces(token.text, 0))),
         count_chars(token.text.substr(skip_spaces_back(token.text, token.text.size()))));
  }

  void add_words(const AlignedView& part) {
    const AlignedView text = pipeline_->splitter.split(part, marked_, words_);
    for (const Span span : words_) {
      const AlignedView word = text.slice(span.begin, span.end);
      word_starts.push_back(pieces.size());
      pipeline_->subwords(word.text, scratch_, pieces);
      for (std::size_t i = word_starts.back(); i < pieces.size(); ++i) {
        const Span inside = pieces[i].span;
        pieces[i].span = word.origin(inside.begin, inside.end);
        if (!pipeline_->trim_offsets) continue;
        const std::string_view bytes = word.text.substr(inside.begin, inside.end - inside.begin);
        // For a token of spaces alone, npos + 1 is 0 and both counts are its size.
        trim(i, std::min(bytes.find_first_not_of(' '), bytes.size()),
             bytes.size() - (bytes.find_last_not_of(' ') + 1));
      }
    }
  }

  // Takes that many characters off each end of a piece's span.
  void trim(std::size_t place, std::size_t leading, std::size_t trailing) {
    Span& span = pieces[place].span;
    if (pipeline_->keep_prefix_space && leading == 1 && (place == 0 || span.begin == 0)) leading = 0;
    for (; leading > 0 && span.begin < span.end; --leading) span.begin += char_at(original_, span.begin).size;
    for (; trailing > 0 && span.begin < span.end; --trailing)
      span.end -= char_before(original_, span.end).size;
  }

  const Pipeline* pipeline_;
  std::string_view original_;
  std::array<AlignedText, 2> normalized_;
  AlignedText marked_;
  std::vector<Span> words_;
  SubwordScratch scratch_;
};

}  // namespace

// Tokenizes ever more of one end until enough tokens lie too far from the cut to have been changed by it.
Pieces Pipeline::read(std::string_view text, std::size_t count, TextEnd end) const {
  constexpr std::size_t kBytesPerToken = 6;
  // A cut can change the word that it falls in, its neighbour, and the words in the stump of an added token.
  const std::size_t unsure_words = 2 * std::max(raw_tokens.longest(), normalized_tokens.longest()) + 4;
  // A word can be the whole text. In one, a cut is felt further than this only if a pattern repeats all the
  // way.
  constexpr std::size_t kUnsureTokens = 8192;

  for (std::size_t size = (std::min(count, text.size()) + unsure_words) * kBytesPerToken;
       2 * size < text.size(); size *= 3) {
    std::size_t cut = end == TextEnd::head ? size : text.size() - size;
    while (is_continuation(text[cut])) --cut;
    Pass pass = end == TextEnd::head ? Pass(*this, text, 0, cut) : Pass(*this, text, cut, text.size());
    const auto& starts = pass.word_starts;
    std::size_t unsure = pass.pieces.size();
    if (starts.size() > unsure_words) {
      unsure = end == TextEnd::head ? unsure - starts[starts.size() - unsure_words] : starts[unsure_words];
    }
    const std::size_t sure = pass.pieces.size() - std::min(unsure, kUnsureTokens);
    if (sure <= count) continue;
    // One token is held back, so that the text certainly has more than those returned.
    const auto kept = static_cast<std::ptrdiff_t>(sure - 1);
    if (end == TextEnd::tail) pass.pieces.erase(pass.pieces.begin(), pass.pieces.end() - kept);
    pass.pieces.resize(kept);
    return {std::move(pass.pieces), /*whole=*/false};
  }
  return {std::move(Pass(*this, text, 0, text.size()).pieces), /*whole=*/true};
}

std::string Pipeline::normalize(std::string_view text) const {
  std::array<AlignedText, 2> buffers;
  return std::string(normalized(normalizers, AlignedView{text}, buffers).text);
}

}  // namespace tamis::text
