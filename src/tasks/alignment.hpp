// Lays a tagger's entities over the words that a model reads.
#pragma once

#include "data/dataset.hpp"
#include "data/targets.hpp"

namespace tamis::tasks {

// Gives each of `words` its tag. An entity that starts or ends inside a word is widened to it, and one that
// is left with no word can only be missed; `observer` is warned of both. Other tasks' targets stay as they
// are.
void align_targets(data::Targets& targets, const Ragged<Word>& words, const data::Dataset& rows,
                   Observer* observer);

}  // namespace tamis::tasks
