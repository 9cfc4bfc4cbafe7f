// Scores and merges, and the two tables that are plain lines of text.
#include "text/tables.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/errors.hpp"

namespace tamis::text {
namespace {

constexpr std::array<double, 23> kPowersOfTen = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                 1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

// `tokenizers` rounds a score's digits to a double and then scales them, which can miss the nearest double by
// one bit. That bit settles ties between spellings of a run such as "!!!!!!!", so the same is done here.
std::optional<double> parse_score(std::string_view text) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  std::uint64_t digits = 0;
  std::int64_t exponent = 0;
  bool in_fraction = false;
  std::size_t at = 0;
  for (; at < text.size(); ++at) {
    if (text[at] == '.' && at > 0 && !in_fraction) {
      in_fraction = true;
      continue;
    }
    if (text[at] < '0' || text[at] > '9') break;
    const bool fits = digits < UINT64_MAX / 10;
    if (fits) digits = digits * 10 + (text[at] - '0');
    exponent += static_cast<int>(!fits) - static_cast<int>(in_fraction);
  }
  if (at == 0) return std::nullopt;
  if (at < text.size()) {
    if (text[at] != 'e' && text[at] != 'E') return std::nullopt;
    text.remove_prefix(at + (text.substr(at + 1).starts_with('+') ? 2 : 1));
    int written = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), written);
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
    exponent += written;
  }
  const auto places = static_cast<std::size_t>(std::abs(exponent));
  const double scale = places < kPowersOfTen.size() ? kPowersOfTen[places] : std::pow(10.0, places);
  const double value =
      exponent < 0 ? static_cast<double>(digits) / scale : static_cast<double>(digits) * scale;
  if (!std::isfinite(value)) return std::nullopt;
  return negative ? -value : value;
}

}  // namespace

void for_each_line(const fs::path& path, const std::function<void(std::string_view)>& take) {
  const std::string bytes = read_file(path);
  if (!is_utf8(bytes)) refuse("{}: not valid UTF-8; save it as UTF-8, or fetch it again", path.string());
  const char line_end = bytes.find('\n') == std::string::npos ? '\r' : '\n';
  std::string_view rest = without_bom(bytes);
  // Blank lines at the end would be tokens that the model has no rows for.
  rest = rest.substr(0, rest.find_last_not_of(" \t\r\n") + 1);
  while (!rest.empty()) {
    std::string_view line = rest.substr(0, rest.find(line_end));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    if (line.ends_with('\r')) line.remove_suffix(1);
    take(line);
  }
}

std::string_view without_bom(std::string_view text) {
  constexpr std::string_view kBom = "\xEF\xBB\xBF";
  return text.starts_with(kBom) ? text.substr(kBom.size()) : text;
}

void Tables::reserve_for(std::size_t file_bytes) {
  const std::size_t tokens = std::min<std::size_t>(file_bytes / 16, Vocabulary::kIdMask);
  vocabulary.reserve(tokens, 16 * tokens);
  scores.reserve(tokens);
  score_text.reserve(20 * tokens);
}

void Tables::add_scored(std::string_view token, std::string_view score, const std::string& where) {
  const std::optional<double> value = parse_score(score);
  if (!value)
    refuse("{}: the score of {} is {}, not a finite number", where, in_quotes(token), in_quotes(score));
  vocabulary.add(token, std::ssize(scores), where);
  scores.push_back(*value);
  score_text += score;
  score_text += ' ';
}

void Tables::add_merge(std::string_view left, std::string_view right, const std::string& where) {
  TokenHash joined(left);
  const std::int32_t left_id = vocabulary.find(joined, {}, left);
  joined.add(right);
  const Merge merge{left_id, vocabulary.find(right), vocabulary.find(joined, left, right)};
  if (merge.left == kNoToken || merge.right == kNoToken || merge.merged == kNoToken) {
    refuse("{}: merge {}, of {} and {}, needs a token that the vocabulary lacks; take both from one model",
           where, merges.size() + 1, in_quotes(left), in_quotes(right));
  }
  merges.push_back(merge);
}

void Tables::add_merge_line(std::string_view line, const std::string& where) {
  if (line.starts_with("#version")) return;
  const std::size_t space = line.find(' ');
  if (space == std::string_view::npos || space != line.rfind(' ')) {
    refuse("{}: merge {} is {}, not two tokens with a space between", where, merges.size() + 1,
           in_quotes(line));
  }
  add_merge(line.substr(0, space), line.substr(space + 1), where);
}

void read_merges_txt(const fs::path& path, Tables& tables) {
  const std::string where = path.string();
  tables.has_merges = true;
  for_each_line(path, [&](std::string_view line) {
    if (!line.empty()) tables.add_merge_line(line, where);
  });
}

void read_vocab_txt(const fs::path& path, Tables& tables) {
  const std::string where = path.string();
  for_each_line(path, [&](std::string_view line) {
    tables.vocabulary.add(line.substr(0, skip_spaces_back(line, line.size())), tables.vocabulary.id_limit(),
                          where);
  });
  tables.vocabulary.index();
}

}  // namespace tamis::text
