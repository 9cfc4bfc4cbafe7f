// Longest-first truncation, head and tail, and sliding windows.
#include "text/fitting.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/errors.hpp"

namespace tamis::text {
namespace {

// One text of a row, tokenized only as far as has been asked.
class Side {
 public:
  Side() = default;
  explicit Side(std::vector<Piece> all) : known_{std::move(all)} {}
  Side(const Pipeline& pipeline, std::string_view text)
      : pipeline_(&pipeline), text_(text), known_{.whole = false} {}

  void read(std::size_t count) {
    if (!known_.whole && size() < count) known_ = pipeline_->read(text_, count, TextEnd::head);
  }

  std::size_t size() const { return known_.items.size(); }
  bool whole() const { return known_.whole; }
  bool exceeds(std::size_t count) const { return !whole() || size() > count; }
  std::span<const Piece> pieces() const { return known_.items; }

  std::vector<Piece> head_and_tail(std::size_t count) const {
    if (!exceeds(count)) return known_.items;
    const auto from_head = static_cast<std::ptrdiff_t>(count / 4);
    const auto from_tail = static_cast<std::ptrdiff_t>(count) - from_head;
    const Pieces far = whole() ? Pieces() : pipeline_->read(text_, from_tail, TextEnd::tail);
    const std::vector<Piece>& end = whole() ? known_.items : far.items;
    std::vector<Piece> kept(known_.items.begin(), known_.items.begin() + from_head);
    kept.insert(kept.end(), end.end() - std::min(from_tail, std::ssize(end)), end.end());
    return kept;
  }

 private:
  const Pipeline* pipeline_ = nullptr;
  std::string_view text_;
  Pieces known_;
};

using Sides = std::array<Side, 2>;

// The text with more tokens, or the second of equals. Reads about as much as the shorter one holds.
std::size_t longer_side(Sides& sides) {
  for (;;) {
    if (sides[0].whole() && sides[1].size() >= sides[0].size()) return 1;
    if (sides[1].whole() && sides[0].size() > sides[1].size()) return 0;
    const bool first_is_behind =
        sides[1].whole() || (!sides[0].whole() && sides[0].size() <= sides[1].size());
    sides[first_is_behind ? 0 : 1].read(4 * std::max(sides[0].size(), sides[1].size()) + 1);
  }
}

// How many tokens each text keeps, when together they exceed `budget`. One that fits in half stays whole.
std::array<std::size_t, 2> longest_first(Sides& sides, std::size_t budget) {
  const std::size_t half = budget / 2;
  if (!sides[1].exceeds(half)) return {budget - sides[1].size(), sides[1].size()};
  if (!sides[0].exceeds(half)) return {sides[0].size(), budget - sides[0].size()};
  std::array<std::size_t, 2> kept = {half, half};
  if (budget % 2 == 1) ++kept[longer_side(sides)];
  return kept;
}

std::vector<Encoding> windows(Sides& sides, const Frame& frame, std::size_t budget, std::size_t most) {
  const std::size_t sliding = longer_side(sides);
  Side& longer = sides[sliding];
  const Side& other = sides[1 - sliding];
  const auto repeated = other.pieces().first(std::min(other.size(), budget / 2));
  const std::size_t width = budget - repeated.size();
  const std::size_t step = width - width / 4;
  const std::size_t reach = width + (most - 1) * step;
  longer.read(reach);
  const bool truncated = longer.exceeds(reach) || other.exceeds(repeated.size());
  const std::size_t end = std::min(longer.size(), reach);

  std::vector<Encoding> encodings;
  for (std::size_t start = 0;; start += step) {
    const auto window = longer.pieces().subspan(start, std::min(width, end - start));
    encodings.push_back(sliding == 0 ? frame.wrap(window, repeated, truncated)
                                     : frame.wrap(repeated, window, truncated));
    if (start + width >= end) return encodings;
  }
}

// The tokens left for the texts.
std::size_t budget_of(const Fit& fit, const Frame& frame, bool pair) {
  if (fit.max_length == 0) return SIZE_MAX / 2;
  const auto least = static_cast<int>(frame.size()) + (pair ? 2 : 1);
  if (fit.max_length < least) {
    refuse("a maximum length of {} leaves no room for {} beside {} special tokens; use at least {}",
           fit.max_length, pair ? "two texts" : "the text", frame.size(), least);
  }
  return fit.max_length - frame.size();
}

}  // namespace

std::vector<Encoding> fit_row(const Pipeline& pipeline, const Frames& frames, const Text& row,
                              const Fit& fit) {
  if (fit.policy == LongText::windows && fit.max_windows < 1) {
    refuse("a text cannot be read in {} windows; allow at least 1", fit.max_windows);
  }
  Sides sides;
  bool pair = row.second.has_value();
  if (row.tokens) {
    std::vector<std::vector<Piece>> texts = frames.unwrap(*row.tokens);
    pair = texts.size() == 2;
    for (std::size_t i = 0; i < texts.size(); ++i) sides[i] = Side(std::move(texts[i]));
  } else {
    sides[0] = Side(pipeline, row.first);
    if (row.second) sides[1] = Side(pipeline, *row.second);
  }
  const Frame& frame = pair ? frames.pair : frames.single;
  const std::size_t budget = budget_of(fit, frame, pair);
  for (Side& side : sides) side.read(budget + 1);

  std::vector<Encoding> one;
  if (sides[0].size() + sides[1].size() <= budget) {
    one.push_back(frame.wrap(sides[0].pieces(), sides[1].pieces(), /*truncated=*/false));
    return one;
  }
  if (fit.policy == LongText::windows) return windows(sides, frame, budget, fit.max_windows);
  const auto [first, second] = longest_first(sides, budget);
  one.push_back(
      fit.policy == LongText::head_tail
          ? frame.wrap(sides[0].head_and_tail(first), sides[1].head_and_tail(second), /*truncated=*/true)
          : frame.wrap(sides[0].pieces().first(first), sides[1].pieces().first(second), /*truncated=*/true));
  return one;
}

}  // namespace tamis::text
