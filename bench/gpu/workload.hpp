// Tamis's side of bench/gpu.py: the library's network, tape and optimiser, on weights and rows from raw
// files.
#pragma once

#include <filesystem>
#include <optional>

#include "model/network.hpp"
#include "train/optimizer.hpp"

namespace tamis::bench {

class Workload {
 public:
  // bench/gpu_shapes.py writes the folder.
  Workload(const std::filesystem::path& folder, Backend& backend, bool training, float dropout = 0.1F);

  // Of the first batch: a raw file for each tensor.
  void write_gradients(const std::filesystem::path& folder);

  // One pass over the rows. Returns the mean loss.
  double train();
  // For each row, the margin of label 1.
  std::vector<float> predict();

  Index tokens() const { return std::ssize(ids_); }

 private:
  void load(const std::filesystem::path& folder, bool training);
  void pack(Index begin, Index end, RandomKey key);
  // Of the batch that starts at row `first`. Returns its losses' sum.
  double find_gradients(Index first);

  Backend& backend_;
  std::vector<std::int32_t> sizes_;
  std::vector<std::int32_t> ids_;
  std::vector<std::int32_t> offsets_;
  std::vector<std::int32_t> labels_;
  std::vector<std::uint8_t> type_ids_;
  model::Network network_;
  std::optional<training::Optimizer> optimizer_;
  Tape tape_;
  PackedBatch batch_;
  Index steps_ = 0;
};

}  // namespace tamis::bench
