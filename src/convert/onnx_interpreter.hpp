// Runs an ONNX file that Tamis wrote, from its bytes alone.
#pragma once

#include "base/files.hpp"
#include "convert/onnx_operators.hpp"

namespace tamis::conversion {

// Returns the graph's first output. Of `offered`, only the inputs that the graph declares are seen.
Array run_onnx(const fs::path& file, const std::map<std::string, Array>& offered, Backend& backend);

}  // namespace tamis::conversion
