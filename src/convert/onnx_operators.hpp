// The ONNX operators that Tamis writes, in plain loops, as opset 17 defines them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "backend/backend.hpp"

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

}  // namespace tamis::conversion
