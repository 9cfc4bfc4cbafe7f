// A model's tensors under each layout's names, and the writers that start from an opened model.
#pragma once

#include "infer/opened_model.hpp"

namespace tamis::conversion {

// `with_unused` adds the pooler that transformers keeps in a plain encoder.
std::vector<formats::NamedTensor> transformers_tensors(const model::Network& network, bool with_unused);

// Refuses a family or a head that the layout cannot hold.
std::vector<formats::NamedTensor> tensorflow_tensors(const infer::OpenedModel& model);

void write_transformers_folder(const infer::OpenedModel& model, const fs::path& folder);
void write_tensorflow_folder(const infer::OpenedModel& model, const fs::path& folder);

// Nothing is computed on `backend`. See OnnxGraph::write for the rest.
void write_onnx(const infer::OpenedModel& model, Backend& backend, const fs::path& file,
                std::int64_t most_inline_bytes = 2'000'000'000);

}  // namespace tamis::conversion
