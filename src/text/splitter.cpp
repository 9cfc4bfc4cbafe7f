// The three ways of finding words, and Metaspace.
#include "text/splitter.hpp"

namespace tamis::text {
namespace {

void split_at_spaces(std::string_view text, bool at_punctuation, std::vector<Span>& words) {
  std::size_t begin = 0;
  for (std::size_t at = 0; at < text.size();) {
    const Char c = char_at(text, at);
    const bool space = is_space(c.code);
    if (space || (at_punctuation && CharClasses(c.code).has(CharClass::punctuation))) {
      if (begin < at) words.push_back(make_span(begin, at));
      begin = at + c.size;
      if (!space) words.push_back(make_span(at, begin));
    }
    at += c.size;
  }
  if (begin < text.size()) words.push_back(make_span(begin, text.size()));
}

enum class RunKind { space, letter, number, other };

RunKind run_kind(char32_t c) {
  const CharClasses classes(c);
  if (classes.has(CharClass::letter)) return RunKind::letter;
  if (classes.has(CharClass::number)) return RunKind::number;
  return is_space(c) ? RunKind::space : RunKind::other;
}

// The end of the match at `at` of
//   's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
// A regular-expression library would bring its own Unicode version.
std::size_t gpt2_word_end(std::string_view text, std::size_t at) {
  if (text[at] == '\'') {
    for (const std::string_view ending : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
      if (text.substr(at).starts_with(ending)) return at + ending.size();
    }
  }
  std::size_t end = text[at] == ' ' && at + 1 < text.size() ? at + 1 : at;
  const RunKind kind = run_kind(char_at(text, end).code);
  while (end < text.size()) {
    const Char c = char_at(text, end);
    if (run_kind(c.code) != kind) break;
    end += c.size;
  }
  if (kind != RunKind::space || end == text.size()) return end;
  const std::size_t last_space = end - char_before(text, end).size;
  return last_space > at ? last_space : end;
}

// Copies one part to `buffer` with its spaces marked, and adds the words that it makes there.
void mark_spaces(const Splitter& splitter, const AlignedView& part, AlignedText& buffer,
                 std::vector<Span>& words) {
  std::size_t begin = buffer.view().text.size();
  const auto marked = [&](std::size_t at) {
    return part.text[at] == ' ' ||
           (part.text[at] == splitter.marker[0] && part.text.substr(at).starts_with(splitter.marker));
  };
  const bool prefixed = splitter.prefix == Splitter::Prefix::always ||
                        (splitter.prefix == Splitter::Prefix::first && part.origin(0).begin == 0);
  if (prefixed && !marked(0)) buffer.append(splitter.marker, part.origin(0));
  for (std::size_t at = 0; at < part.text.size();) {
    const std::size_t size = char_at(part.text, at).size;
    const bool is_marker = marked(at);
    if (is_marker && splitter.split_at_marker && at > 0) {
      words.push_back(make_span(begin, buffer.view().text.size()));
      begin = words.back().end;
    }
    buffer.append(is_marker ? splitter.marker : part.text.substr(at, size), part.origin(at));
    at += size;
  }
  words.push_back(make_span(begin, buffer.view().text.size()));
}

}  // namespace

AlignedView Splitter::split(const AlignedView& in, AlignedText& buffer, std::vector<Span>& words) const {
  words.clear();
  if (in.text.empty()) return in;
  if (rule == Rule::byte_level) {
    AlignedView spaced = in;
    if (prefix != Prefix::never && in.text[0] != ' ') {
      buffer.reset(in.text.size() + 1);
      buffer.append(U' ', in.origin(0));
      buffer.append(in);
      spaced = buffer.view();
    }
    for (std::size_t at = 0; at < spaced.text.size(); at = words.back().end) {
      words.push_back(make_span(at, gpt2_word_end(spaced.text, at)));
    }
    return spaced;
  }

  if (rule == Rule::none) {
    words.push_back(make_span(0, in.text.size()));
  } else {
    split_at_spaces(in.text, /*at_punctuation=*/rule == Rule::bert, words);
  }
  if (marker.empty()) return in;
  const std::vector<Span> parts = words;
  words.clear();
  buffer.reset(in.text.size() + (parts.size() * marker.size()));
  for (const Span part : parts) mark_spaces(*this, in.slice(part.begin, part.end), buffer, words);
  return buffer.view();
}

}  // namespace tamis::text
