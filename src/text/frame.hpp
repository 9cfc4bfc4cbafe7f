// The special tokens and type ids that surround one text or a pair.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "tamis/text.hpp"
#include "text/aligned.hpp"

namespace tamis::text {

struct Frame {
  struct Special {
    std::int32_t id;
    std::int32_t type;
  };

  std::vector<Special> before;
  std::vector<Special> between;  // a pair's only
  std::vector<Special> after;
  std::array<std::int32_t, 2> text_types = {0, 1};

  std::size_t size() const { return before.size() + between.size() + after.size(); }
  Encoding wrap(std::span<const Piece> first, std::span<const Piece> second, bool truncated) const;
};

struct Frames {
  Frame single;
  Frame pair;

  // The tokens of the one or two texts in a row that was tokenized elsewhere. One framed otherwise is
  // refused.
  std::vector<std::vector<Piece>> unwrap(const Tokens& row) const;
};

// Ends every refusal of a row that was tokenized elsewhere.
constexpr const char* kForeignRowAdvice =
    "the row was tokenized for another model; @text COLUMN reads the text instead";

}  // namespace tamis::text
