// A batch with no padding: the tokens of its sequences, end to end.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/random.hpp"
#include "tensor/matrix.hpp"

namespace tamis {

// How the rows of a matrix fall into sequences.
struct Sequences {
  std::span<const std::int32_t> offsets;  // sequence s is rows [offsets[s], offsets[s + 1])
  std::span<const std::uint32_t> keys;    // one a row; seeds its dropout

  Index count() const { return static_cast<Index>(offsets.size()) - 1; }
  Index rows() const { return offsets.back(); }
  Index length(Index sequence) const { return offsets[sequence + 1] - offsets[sequence]; }
  Index longest() const {
    Index most = 0;
    for (Index sequence = 0; sequence < count(); ++sequence) most = std::max(most, length(sequence));
    return most;
  }
  Matrix rows_of(const Matrix& matrix, Index sequence) const {
    return matrix.row_range(offsets[sequence], length(sequence));
  }
};

class PackedBatch {
 public:
  // Keeps its memory for the next batch. `shared` seeds the dropout of rows that belong to no sequence.
  void clear(RandomKey shared = {});

  // A token's dropout follows from `key` and its position, not from where the sequence lies in the batch.
  void add(std::span<const std::int32_t> ids, std::span<const std::uint8_t> type_ids, RandomKey key);

  // Adds sequences that mean nothing, of at most `longest` (2 or more) tokens, until the numbers of tokens
  // and of sequences are round ones. Batches then have few shapes, and a device can repeat the work that it
  // has recorded.
  void round_out(Index longest);

  std::span<const std::int32_t> ids() const { return ids_; }
  std::span<const std::int32_t> type_ids() const { return type_ids_; }

  Sequences tokens() const { return {offsets_, keys_}; }

  // The layout of a matrix with one row a sequence, and where each sequence's first token is in tokens().
  Sequences firsts() const { return {first_offsets_, first_keys_}; }
  std::span<const std::int32_t> first_rows() const { return std::span(offsets_).first(offsets_.size() - 1); }

  // For a table of so many rows, which all sequences share. They last until clear() or a larger count.
  std::span<const std::uint32_t> shared_keys(Index count) const;

 private:
  RandomKey shared_;
  mutable std::vector<std::uint32_t> shared_keys_;
  std::vector<std::int32_t> ids_;
  std::vector<std::int32_t> type_ids_;
  std::vector<std::int32_t> offsets_ = {0};
  std::vector<std::uint32_t> keys_;
  std::vector<std::int32_t> first_offsets_ = {0};
  std::vector<std::uint32_t> first_keys_;
};

}  // namespace tamis
