#include "formats/safetensors.hpp"

#include "base/errors.hpp"
#include "formats/safetensors_header.hpp"

namespace tamis::formats {

SafetensorsWriter::SafetensorsWriter(const fs::path& path, std::span<const TensorSpec> tensors,
                                     const Metadata& metadata)
    : path_(path), file_(path) {
  const SafetensorsHeader header = encode_safetensors_header(tensors, metadata);
  file_.write(header.bytes);
  remaining_ = header.data_size;
}

void SafetensorsWriter::write(std::span<const std::byte> bytes) {
  if (bytes.size() > remaining_) fail("{}: given more bytes than its tensors hold", path_.string());
  file_.write(bytes);
  remaining_ -= bytes.size();
}

void SafetensorsWriter::commit() {
  if (remaining_ != 0)
    fail("{}: the last {} bytes of its tensors were not given", path_.string(), remaining_);
  file_.commit();
}

}  // namespace tamis::formats
