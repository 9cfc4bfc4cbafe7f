// A tagger's view of a text: its words, and the windows in which they are read.
#pragma once

#include "text/definition.hpp"
#include "text/tokenizer.hpp"

namespace tamis::text {

// `pieces` are all of the text's.
Covering cover_pieces(std::span<const Piece> pieces, const Text& text, const Definition& definition,
                      const Frame& frame, const Fit& fit);

}  // namespace tamis::text
