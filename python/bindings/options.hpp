// The library's options and texts, made from Python's values.
#pragma once

#include "keywords.hpp"

namespace tamis::python {

// One column of strings, or two for pairs.
using TextColumns = std::vector<std::vector<std::string>>;

std::vector<Text> texts_of(TextColumns columns);

LoadOptions load_options(const Keywords& read);
TableOptions table_options(const Keywords& read);
TrainOptions train_options(const Keywords& read);
AuditOptions audit_options(const Keywords& read);
ExplainOptions explain_options(const Keywords& read);
ConvertOptions convert_options(const Keywords& read);

}  // namespace tamis::python
