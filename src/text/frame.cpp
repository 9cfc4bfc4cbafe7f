// Putting special tokens around texts, and taking them off rows that have them.
#include "text/frame.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "base/errors.hpp"

namespace tamis::text {
namespace {

using Ids = std::span<const std::int32_t>;

bool starts_with_specials(Ids ids, const std::vector<Frame::Special>& specials) {
  return ids.size() >= specials.size() &&
         std::equal(specials.begin(), specials.end(), ids.begin(),
                    [](Frame::Special special, std::int32_t id) { return special.id == id; });
}

bool is_framed(Ids ids, const Frame& frame) {
  return ids.size() >= frame.size() && starts_with_specials(ids, frame.before) &&
         starts_with_specials(ids.last(frame.after.size()), frame.after);
}

std::string id_list(const std::vector<Frame::Special>& specials) {
  std::string list;
  for (const Frame::Special special : specials) list += fmt::format(" {}", special.id);
  return list.empty() ? "none" : list.substr(1);
}

std::vector<Piece> as_pieces(Ids ids) {
  std::vector<Piece> pieces;
  pieces.reserve(ids.size());
  for (const std::int32_t id : ids) pieces.push_back({id, {}});
  return pieces;
}

// Where a pair's first text ends. A text may itself spell a separator, so type ids decide where they can.
std::optional<std::size_t> first_text_end(const Tokens& row, const Frame& pair) {
  if (!is_framed(row.ids, pair)) return std::nullopt;
  const bool typed = pair.text_types[0] != pair.text_types[1];
  if (typed ? row.type_ids.empty() : pair.between.empty()) return std::nullopt;
  const std::size_t last = row.ids.size() - pair.after.size() - pair.between.size();
  for (std::size_t end = pair.before.size(); end <= last; ++end) {
    if (!starts_with_specials(Ids(row.ids).subspan(end), pair.between)) continue;
    const std::size_t second = end + pair.between.size();
    if (!typed || (second < row.ids.size() && row.type_ids[second] == pair.text_types[1])) return end;
  }
  return std::nullopt;
}

}  // namespace

Encoding Frame::wrap(std::span<const Piece> first, std::span<const Piece> second, bool truncated) const {
  Encoding encoding{.truncated = truncated};
  const std::size_t total = size() + first.size() + second.size();
  encoding.ids.reserve(total);
  encoding.type_ids.reserve(total);
  encoding.offsets.reserve(total);
  const auto add = [&](std::int32_t id, std::int32_t type, Offset offset) {
    encoding.ids.push_back(id);
    encoding.type_ids.push_back(type);
    encoding.offsets.push_back(offset);
  };
  for (const Special special : before) add(special.id, special.type, {});
  for (const Piece& piece : first) add(piece.id, text_types[0], {0, piece.span.begin, piece.span.end});
  for (const Special special : between) add(special.id, special.type, {});
  for (const Piece& piece : second) add(piece.id, text_types[1], {1, piece.span.begin, piece.span.end});
  for (const Special special : after) add(special.id, special.type, {});
  return encoding;
}

std::vector<std::vector<Piece>> Frames::unwrap(const Tokens& row) const {
  const Ids ids = row.ids;
  if (!row.type_ids.empty() && row.type_ids.size() != ids.size()) {
    refuse("{}: {} token ids but {} segment ids; @text COLUMN reads the text instead", row.origin, ids.size(),
           row.type_ids.size());
  }
  const std::optional<std::size_t> end = first_text_end(row, pair);
  const Frame& frame = end ? pair : single;
  if (!is_framed(ids, frame)) {
    refuse("{}: the ids do not begin and end with this model's special tokens ({} and {}), so {}", row.origin,
           id_list(frame.before), id_list(frame.after), MarkedText(kForeignRowAdvice));
  }
  const Ids body = ids.first(ids.size() - frame.after.size());
  std::vector<std::vector<Piece>> texts;
  texts.push_back(as_pieces(body.first(end.value_or(body.size())).subspan(frame.before.size())));
  texts.push_back(end ? as_pieces(body.subspan(*end + frame.between.size())) : std::vector<Piece>());
  if (!row.type_ids.empty() && frame.wrap(texts[0], texts[1], /*truncated=*/false).type_ids != row.type_ids) {
    refuse("{}: the segment ids are not those this model gives a text or a pair, so {}", row.origin,
           MarkedText(kForeignRowAdvice));
  }
  if (!end) texts.pop_back();
  return texts;
}

}  // namespace tamis::text
