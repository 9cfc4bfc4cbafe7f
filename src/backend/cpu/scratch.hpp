// A worker's private memory. It grows to the largest size asked for, and then stays.
#pragma once

#include "backend/cpu/kernels.hpp"
#include "tensor/arena.hpp"

namespace tamis::cpu {

class Scratch {
 public:
  explicit Scratch(Arena& arena) : arena_(&arena) {}

  // What an earlier call returned is no longer valid.
  Word* words(Index count) {
    if (count > buffer_.size()) {
      buffer_ = {};
      buffer_ = arena_->zeros(1, count + count / 4);
    }
    return reinterpret_cast<Word*>(buffer_.data);
  }

  // Each row starts on a cache line and may be used up to the next one. Rows are an odd number of lines
  // apart, so that a column does not crowd into a few sets of the cache.
  Matrix matrix(DType dtype, Index rows, Index cols) {
    const Index per_word = elements_per_word(dtype);
    const Index row_words = (ceil_div(cols, per_word * kWidestVector) | 1) * kWidestVector;
    return {reinterpret_cast<std::byte*>(words(rows * row_words)), dtype, rows, cols, row_words * per_word};
  }

 private:
  Arena* arena_;
  Buffer buffer_;
};

}  // namespace tamis::cpu
