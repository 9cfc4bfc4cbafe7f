// A vocabulary that is too large to read whole. Each row comes from the file when a text first needs it.
#pragma once

#include "model/tensor_table.hpp"

namespace tamis::model {

// After bind_weights. Returns the table, whose rows are zeros until the parameter's `fetch_rows`, which this
// sets, has been given their ids. The memory lasts as long as that function.
Matrix page_table(TensorEntry& entry);

}  // namespace tamis::model
