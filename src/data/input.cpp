#include "data/input.hpp"

#include <iconv.h>

#include <algorithm>
#include <cerrno>

#include "base/errors.hpp"
#include "data/json_row.hpp"
#include "data/limits.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// A return at the very end does not count: a line feed may follow it.
std::int64_t count_lone_returns(std::string_view text) {
  std::int64_t count = 0;
  for (std::size_t i = 0; i + 1 < text.size(); ++i) count += text[i] == '\r' && text[i + 1] != '\n' ? 1 : 0;
  return count;
}

// How much of a text is UTF-8.
struct Soundness {
  std::size_t whole = 0;    // characters outside ASCII
  std::size_t broken = 0;   // runs of other bytes
  std::size_t cut = 0;      // of those, the start of an emoji, or of a dash or a curly quote
  std::size_t longest = 0;  // of those, in bytes
  std::size_t first_broken = 0;
};

Soundness soundness_of(std::string_view text) {
  Soundness found;
  std::size_t run = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view from = rest;
    const bool ascii = take_character(rest) < 0x80;
    const bool stray = !ascii && from.size() - rest.size() == 1;
    found.whole += !ascii && !stray ? 1 : 0;
    // The end of a block may cut a character that is whole in the file.
    if (stray && run == 0 && (found.broken == 0 || from.size() > 3)) {
      if (found.broken++ == 0) found.first_broken = text.size() - from.size();
      found.cut += from.starts_with("\xF0\x9F") || from.starts_with("\xE2\x80") ? 1 : 0;
    }
    run = stray ? run + 1 : 0;
    found.longest = std::max(found.longest, run);
  }
  return found;
}

}  // namespace

Input::Input(const fs::path& file, const std::string& encoding) : source_(file), encoding_(encoding) {
  if (!encoding.empty()) {
    iconv_t converter = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(converter) == -1) {
      refuse("unknown encoding {}; give @encoding a name that `iconv -l` lists, such as windows-1252",
             in_quotes(encoding));
    }
    converter_ = {converter, iconv_close};
  }
  std::string& first_bytes = converter_ ? unconverted_ : buffer_;
  while (first_bytes.empty() && source_.read(first_bytes)) {
  }
  require_text_file(name(), first_bytes, !encoding.empty());
  if (converter_) convert();
  if (held().starts_with(kByteOrderMark)) start_ = kByteOrderMark.size();
}

std::string Input::where(std::int64_t line) const { return fmt::format("{}, line {}", name(), line); }

void Input::refuse_bytes(std::int64_t line) const {
  if (converter_) refuse("{}: not valid {}; give @encoding the file's real encoding", where(line), encoding_);
  refuse("{}: not UTF-8; name the file's encoding, such as @encoding windows-1252, or save it as UTF-8",
         where(line));
}

// Another encoding would make nonsense of a file that is UTF-8 but for a character.
void Input::refuse_invalid(std::string_view text) const {
  const Soundness found = soundness_of(text);
  std::string_view before = text.substr(0, found.first_broken);
  const std::int64_t line = line_ + count_lines(before);
  // In GBK or Shift JIS some pairs of bytes are UTF-8 by chance, but others make longer runs than one
  // character.
  constexpr std::size_t kWholeForEachMore = 8;
  const bool mostly_whole =
      found.longest < 4 && found.whole + (has_wide_ ? 1 : 0) > kWholeForEachMore * (found.broken - 1);
  if (converter_ || (found.cut < found.broken && !mostly_whole)) refuse_bytes(line);
  constexpr std::size_t kShownBytes = 40;
  before.remove_prefix(before.find_last_of("\r\n") + 1);
  while (before.size() > kShownBytes) take_character(before);
  refuse("{}: the file is UTF-8, but has {} {}; mend it, or drop all such with `iconv -c -f UTF-8 -t UTF-8`",
         where(line), found.broken == 1 ? "one broken character" : "broken characters, the first",
         before.empty() ? "at the start of the row" : "after " + in_quotes(before));
}

void Input::refuse_long_row(std::int64_t line) const {
  refuse("{}: the row is longer than the limit of {} MiB; shorten it, or close a quote that it leaves open",
         where(line), kMaxRowBytes >> 20U);
}

void Input::convert() {
  char* from = unconverted_.data();
  std::size_t left = unconverted_.size();
  int error = E2BIG;
  while (error == E2BIG) {
    const std::size_t used = buffer_.size();
    std::size_t room = 2 * left + 16;
    buffer_.resize(used + room);
    char* to = &buffer_[used];
    error = iconv(converter_.get(), &from, &left, &to, &room) == static_cast<std::size_t>(-1) ? errno : 0;
    buffer_.resize(buffer_.size() - room);
  }
  unconvertible_ = error == EILSEQ;
  unconverted_.erase(0, unconverted_.size() - left);
}

bool Input::fill() {
  if (ended_) return false;
  if (held().size() > kMaxRowBytes) refuse_long_row(line_);
  if (unconvertible_) refuse_bytes(line_ + count_lines(held()));
  buffer_.erase(0, start_);
  start_ = 0;
  ended_ = !source_.read(converter_ ? unconverted_ : buffer_);
  if (!converter_) return !ended_;
  if (!ended_) {
    convert();
    return true;
  }
  if (!unconverted_.empty()) refuse_bytes(line_ + count_lines(held()));
  // Some converters keep the last letter back, in case an accent follows.
  std::size_t room = 16;
  const std::size_t used = buffer_.size();
  buffer_.resize(used + room);
  char* to = &buffer_[used];
  iconv(converter_.get(), nullptr, nullptr, &to, &room);
  buffer_.resize(buffer_.size() - room);
  return buffer_.size() > used;
}

std::int64_t Input::count_lines(std::string_view text) const {
  const std::int64_t feeds = std::ranges::count(text, '\n');
  if (!returns_end_lines_.value_or(false)) return feeds;
  return feeds + count_lone_returns(text) + (text.ends_with('\r') ? 1 : 0);
}

std::string_view Input::take(std::size_t bytes) {
  const std::string_view text = held().substr(0, bytes);
  if (!is_utf8(text)) refuse_invalid(held());
  has_wide_ = has_wide_ || std::ranges::any_of(text, [](unsigned char c) { return c >= 0x80; });
  start_ += text.size();
  line_ += count_lines(text);
  return text;
}

// The position in held() of the last byte of the first line ending at or after `from`.
std::size_t Input::find_line_end(std::size_t from) {
  const std::string_view text = held();
  if (!returns_end_lines_) {
    // A stray return in a text, or the "\r\r\n" of a line end translated twice, does not make a Mac file.
    const std::int64_t feeds = std::ranges::count(text.substr(from), '\n');
    const std::int64_t returns = count_lone_returns(text.substr(from));
    if (feeds + returns == 0) return std::string_view::npos;
    returns_end_lines_ = returns > feeds + 1 || feeds == 0;
  }
  if (!*returns_end_lines_) return text.find('\n', from);
  const std::size_t end = text.find_first_of("\r\n", from);
  if (end == std::string_view::npos || text[end] == '\n') return end;
  if (end + 1 == text.size()) return std::string_view::npos;
  return text[end + 1] == '\n' ? end + 1 : end;
}

std::optional<Line> Input::peek_line(std::size_t offset) {
  std::size_t end = find_line_end(offset);
  while (end == std::string_view::npos) {
    const std::size_t searched = std::max(held().size(), offset + 1) - 1;
    if (!fill()) break;
    end = find_line_end(searched);
  }
  const std::string_view whole =
      held().substr(0, end == std::string_view::npos ? end : end + 1).substr(offset);
  if (whole.empty()) return std::nullopt;
  const std::size_t size = whole.find_last_not_of("\r\n") + 1;
  return Line{whole.substr(0, size), whole.substr(size)};
}

std::optional<Line> Input::take_line() {
  std::optional<Line> line = peek_line(0);
  if (!line) return line;
  line->number = line_;
  take(line->bytes());
  return line;
}

bool Input::line_ready(std::size_t offset) {
  if (source_.is_regular_file()) return true;
  for (std::size_t from = offset; !ended_ && find_line_end(from) == std::string_view::npos; fill()) {
    // A fault is left for the read that meets it.
    if (unconvertible_ || held().size() > kMaxRowBytes) return true;
    if (!source_.ready()) return false;
    from = std::max(held().size(), offset + 1) - 1;
  }
  return true;
}

}  // namespace tamis::data
