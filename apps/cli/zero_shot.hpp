// Loads the model of a command that takes --classes.
#pragma once

#include "tamis/model.hpp"

namespace tamis::cli {

// Refuses flags that need --classes, and names that are surely something else.
void check_classes(const ZeroShotOptions& options);

// With no classes, the model as it is.
Model load_for(const std::string& model, const LoadOptions& load, const ZeroShotOptions& options);

}  // namespace tamis::cli
