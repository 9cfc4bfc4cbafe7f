// Pre-tokenization: cuts a normalized text into the words that no token may cross.
#pragma once

#include <string>
#include <vector>

#include "text/aligned.hpp"

namespace tamis::text {

struct Splitter {
  enum class Rule {
    none,
    whitespace,
    bert,        // at white space, and around each punctuation mark
    byte_level,  // GPT-2's pattern
  };
  enum class Prefix { never, first, always };

  Rule rule = Rule::none;
  Prefix prefix = Prefix::never;  // where a space (byte_level) or the marker is put before a text without one
  std::string marker;             // Metaspace's stand-in for a space, applied after the rule; empty for none
  bool split_at_marker = true;

  // Fills `words` with spans of the returned text, which is `in` or lies in `buffer`.
  AlignedView split(const AlignedView& in, AlignedText& buffer, std::vector<Span>& words) const;
};

}  // namespace tamis::text
