// Files of torch.save: reading the tensors and settings in them, and writing a state dict.
#pragma once

#include "formats/torch_storages.hpp"

namespace tamis::formats {

class TorchFile {
 public:
  explicit TorchFile(const fs::path& file);

  // What was saved. It points into the tensors' memory.
  const Pickled& root() const { return container_->root(); }

  // The state dict: the root, or what it holds under "model", "state_dict" or "model_state_dict". No other
  // storage is read. Call it once.
  Checkpoint take_tensors();

 private:
  StoredTensor read_tensor(const std::string& name, const std::vector<const Pickled*>& arguments);

  Checkpoint checkpoint_;
  std::uint64_t allowance_;  // of bytes that tensors may still claim
  std::unique_ptr<TorchContainer> container_;
};

Checkpoint open_state_dict(const fs::path& file);

// In the zip form and in f32, using only what torch.load(weights_only=True) allows.
void write_state_dict(const fs::path& file, std::span<const NamedTensor> tensors);

}  // namespace tamis::formats
