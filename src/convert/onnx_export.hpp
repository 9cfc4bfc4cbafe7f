// Records a network's forward pass as an ONNX graph over padded batches of any size and length.
#pragma once

#include "infer/opened_model.hpp"

namespace tamis::conversion {

// Nothing is computed on `backend`. See OnnxGraph::write for the rest.
void write_onnx(const infer::OpenedModel& model, Backend& backend, const fs::path& file,
                std::int64_t most_inline_bytes = 2'000'000'000);

}  // namespace tamis::conversion
