// Which tokens of a row are kept under a length limit.
#pragma once

#include <vector>

#include "text/frame.hpp"
#include "text/pipeline.hpp"
#include "text/tokenizer.hpp"

namespace tamis::text {

// `row` holds valid UTF-8, or ids of the vocabulary.
std::vector<Encoding> fit_row(const Pipeline& pipeline, const Frames& frames, const Text& row,
                              const Fit& fit);

}  // namespace tamis::text
