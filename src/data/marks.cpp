#include "data/marks.hpp"

#include <algorithm>
#include <tuple>

#include "base/errors.hpp"
#include "base/word.hpp"
#include "data/limits.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

std::vector<std::uint32_t> ends_before_spaces(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  std::vector<std::uint32_t> ends;
  for (std::size_t at = 0; (at = text.find_first_not_of(kSpaces, at)) != std::string_view::npos;
       at = ends.back())
    ends.push_back(static_cast<std::uint32_t>(std::min(text.find_first_of(kSpaces, at), text.size())));
  return ends;
}

// The byte at which each character starts, and then the text's size. With `utf16`, a character beyond the
// first plane counts twice, as it does in a browser.
std::vector<std::uint32_t> character_starts(std::string_view text, bool utf16) {
  std::vector<std::uint32_t> starts;
  for (std::string_view rest = text; !rest.empty();) {
    starts.push_back(static_cast<std::uint32_t>(text.size() - rest.size()));
    if (take_character(rest) > 0xFFFF && utf16) starts.push_back(starts.back());
  }
  starts.push_back(static_cast<std::uint32_t>(text.size()));
  return starts;
}

// Label Studio writes a span's line breaks as "\n".
std::string without_spacing(std::string_view text) {
  std::string kept;
  for (const std::string_view part : split_at(text, "\\n")) kept += part;
  std::erase_if(kept, [](unsigned char c) { return c <= ' '; });
  return kept;
}

std::string described(const WrittenSpan& span) {
  return fmt::format("{} from {} to {}", in_quotes(span.type), span.start, span.end);
}

// What is wrong with the first span that does not fit the text; empty if all do.
std::string misfit_of(std::span<const WrittenSpan> spans, std::string_view text,
                      std::span<const std::uint32_t> starts) {
  for (const WrittenSpan& span : spans) {
    if (span.start < 0 || span.end >= std::ssize(starts) || span.start >= std::ssize(starts))
      return fmt::format("{} lies outside the text, which has {}", described(span),
                         counted(starts.size() - 1, "character"));
    if (span.end <= span.start) return described(span) + " does not end after it starts";
    const std::string_view covered = text.substr(starts[span.start], starts[span.end] - starts[span.start]);
    if (span.text && without_spacing(*span.text) != without_spacing(covered))
      return fmt::format("{} says {}, but the text there is {}", described(span), in_quotes(*span.text),
                         in_quotes(covered));
  }
  return {};
}

}  // namespace

MarkReader::MarkReader(Dataset& dataset, const Table& table, std::size_t column)
    : dataset_(dataset), table_(table), column_(column) {
  for (const std::string& name : dataset.mark_names) ids_.emplace(name, ids_.size());
}

std::uint32_t MarkReader::id_of(const std::string& name, const Row& row) {
  const auto [found, added] = ids_.try_emplace(name, ids_.size());
  if (!added) return found->second;
  if (name.empty() || name == "S-")
    refuse("{}: a tag or a span's type is empty; fill it in", table_.where(row.line));
  if (name.size() > kMaxLabelBytes || ids_.size() > kMaxLabels / 2) {
    refuse("{}: the tag {} is past the limits of {} tags and {} bytes each; check @label",
           table_.where(row.line), in_quotes(name), kMaxLabels / 2, kMaxLabelBytes);
  }
  dataset_.mark_names.push_back(name);
  return found->second;
}

std::vector<Mention> MarkReader::placed(std::span<const WrittenSpan> spans, std::string_view text,
                                        const Row& row) {
  std::vector<std::uint32_t> starts = character_starts(text, /*utf16=*/false);
  if (const std::string misfit = misfit_of(spans, text, starts); !misfit.empty()) {
    // Only the spans' own texts can show that a tool counted otherwise.
    starts = character_starts(text, /*utf16=*/true);
    const bool quoted =
        std::ranges::all_of(spans, [](const WrittenSpan& span) { return span.text.has_value(); });
    if (!quoted || !misfit_of(spans, text, starts).empty())
      refuse("{}: the span {}; correct it, counting characters from 0", table_.where(row.line), misfit);
  }
  std::vector<Mention> marks;
  const WrittenSpan* last = nullptr;
  for (const WrittenSpan& span : spans) {
    // A mouse often takes a space along.
    const std::string_view covered =
        trimmed(text.substr(starts[span.start], starts[span.end] - starts[span.start]));
    if (covered.empty())
      refuse("{}: the span {} covers only white space; correct it", table_.where(row.line), described(span));
    const auto begin = static_cast<std::uint32_t>(covered.data() - text.data());
    const Mention mark{begin, begin + static_cast<std::uint32_t>(covered.size()),
                       id_of("S-" + span.type, row)};
    if (last != nullptr && mark == marks.back()) continue;
    if (last != nullptr && mark.begin < marks.back().end) {
      refuse("{}: the spans {} and {} overlap, and a word can have only one tag; keep one",
             table_.where(row.line), described(*last), described(span));
    }
    marks.push_back(mark);
    last = &span;
  }
  return marks;
}

void MarkReader::read(const Row& row, Text& text) {
  const bool listed = !text.word_ends.empty();
  const std::string& cell = row.cells[column_];
  if (std::optional<std::vector<WrittenSpan>> spans = listed ? std::nullopt : spans_in(cell)) {
    std::ranges::sort(*spans, {},
                      [](const WrittenSpan& span) { return std::tie(span.start, span.end, span.type); });
    return dataset_.marks.push_back(placed(*spans, text.first, row));
  }
  const std::optional<std::vector<std::string>> tags = tags_in(cell);
  if (!tags) {
    refuse("{}: {} is not {}a list with a tag for each word; correct it, or check @label and @text",
           table_.where(row.line), in_quotes(cell),
           listed ? "" : "a list of spans with a start, an end and a label, nor ");
  }
  if (!listed) text.word_ends = ends_before_spaces(text.first);
  const std::vector<Word> words = given_words(text);
  if (tags->size() != words.size()) {
    refuse("{}: the row has {} and {}; give each word one", table_.where(row.line),
           counted(words.size(), "word"), counted(tags->size(), "tag"));
  }
  std::vector<Mention> marks;
  marks.reserve(words.size());
  for (const Word& word : words) marks.push_back({word.begin, word.end, id_of((*tags)[marks.size()], row)});
  dataset_.marks.push_back(marks);
}

}  // namespace tamis::data
