// TensorFlow checkpoints with Google's BERT names, or keras_roberta's.
#pragma once

#include "model/layouts.hpp"

namespace tamis::model {

StoredModel read_tensorflow(const fs::path& index, const fs::path& folder, Observer& observer);

// bert_config.json or else config.json, with its path. Its model_type is inferred if it has none.
std::pair<Json, std::string> read_older_config(const fs::path& folder, Observer& observer);

// Optimiser slots and counters.
bool is_tensorflow_training_state(const std::string& name);

}  // namespace tamis::model
