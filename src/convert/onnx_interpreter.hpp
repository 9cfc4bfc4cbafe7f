// Runs an ONNX file that Tamis wrote, from its bytes alone.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "backend/backend.hpp"
#include "base/files.hpp"

namespace tamis::conversion {

using Shape = std::vector<Index>;

// Integers and truth values are held as floats too, which is exact for every id.
struct Array {
  Shape shape;
  std::vector<float> values;
};

struct OnnxCall {
  std::string operation;
  std::vector<const Array*> inputs;
  std::map<std::string, std::vector<double>, std::less<>> attributes;
};

// Throws InputError, without a file's name, for an operator or a use of it that Tamis does not write.
Array evaluate(const OnnxCall& call, Backend& backend);

// Returns the graph's first output. Of `offered`, only the inputs that the graph declares are seen.
Array run_onnx(const fs::path& file, const std::map<std::string, Array>& offered, Backend& backend);

}  // namespace tamis::conversion
