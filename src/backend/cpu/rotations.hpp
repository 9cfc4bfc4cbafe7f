// The cosines and sines of rotary positions, each worked out once.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "tensor/matrix.hpp"

namespace tamis::cpu {

class Rotations {
 public:
  // A row for each position: its cosines, then its sines. It lasts until the next call.
  Matrix turns(std::span<const float> frequencies, Index positions) {
    if (frequencies.empty()) return {};
    auto table = std::ranges::find_if(
        tables_, [&](const Table& known) { return std::ranges::equal(known.frequencies, frequencies); });
    if (table == tables_.end()) table = tables_.insert(table, {{frequencies.begin(), frequencies.end()}});
    const Index width = 2 * std::ssize(frequencies);
    for (Index row = std::ssize(table->turns) / width; row < positions; ++row) {
      const auto position = static_cast<float>(row);
      for (const float frequency : frequencies) table->turns.push_back(std::cos(position * frequency));
      for (const float frequency : frequencies) table->turns.push_back(std::sin(position * frequency));
    }
    return Matrix::over(table->turns.data(), DType::f32, positions, width);
  }

 private:
  struct Table {
    std::vector<float> frequencies;
    std::vector<float> turns;
  };

  std::vector<Table> tables_;
};

}  // namespace tamis::cpu
