// The header of one safetensors file: a little-endian length, then JSON that places each tensor.
#pragma once

#include "formats/safetensors.hpp"

namespace tamis::formats {

struct SafetensorsContents {
  StoredTensors tensors;
  Metadata metadata;
};

// `file` is the whole file, and the tensors point into it. `where` names it in messages.
SafetensorsContents decode_safetensors(std::span<const std::byte> file, const std::string& where);

struct SafetensorsHeader {
  std::string bytes;
  std::uint64_t data_size = 0;  // what must follow them
};

SafetensorsHeader encode_safetensors_header(std::span<const TensorSpec> tensors, const Metadata& metadata);

}  // namespace tamis::formats
