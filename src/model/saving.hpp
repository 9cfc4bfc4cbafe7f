// Writes a whole model's folder.
#pragma once

#include "model/network.hpp"
#include "model/source.hpp"

namespace tamis::model {

// The network's weights as they are now, in f32, in transformers' layout. It was made from `base`.
void save_float_model(const Network& network, const Source& base, const Settings& settings,
                      const fs::path& folder);

// All of a model's files but its weights, which must be there already. They say nothing of the run that
// trained it.
void write_beside_weights(const Source& source, const text::Fit& fit, const fs::path& folder);

// The whole model again, in int8 if it is stored so, with the settings that `source` has now.
void save_copy(const Network& network, const Source& source, const text::Fit& fit, const fs::path& folder);

}  // namespace tamis::model
