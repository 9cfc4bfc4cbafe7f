// A model's tensors under each layout's names, and the two layouts that are folders.
#pragma once

#include "infer/opened_model.hpp"

namespace tamis::conversion {

// `with_unused` adds the pooler that transformers keeps in a plain encoder.
std::vector<formats::NamedTensor> transformers_tensors(const model::Network& network, bool with_unused);

// Refuses a family or a head that the layout cannot hold.
std::vector<formats::NamedTensor> tensorflow_tensors(const infer::OpenedModel& model);

void write_transformers_folder(const infer::OpenedModel& model, const fs::path& folder);
void write_tensorflow_folder(const infer::OpenedModel& model, const fs::path& folder);

}  // namespace tamis::conversion
