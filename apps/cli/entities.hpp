// What `predict` writes for a tagger.
#pragma once

#include "rows.hpp"

namespace tamis::cli {

void predict_entities(const Model& model, const RowSettings& rows, RowStream& stream, bool logits);

}  // namespace tamis::cli
