// Rows of text as token ids, ready to be packed into batches. A row is one sequence, or several windows.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/thread_pool.hpp"
#include "data/texts.hpp"
#include "model/source.hpp"
#include "tensor/packed_batch.hpp"

namespace tamis::infer {

class TokenRows {
 public:
  TokenRows() = default;
  TokenRows(const data::Texts& texts, const model::Source& source, const text::Fit& fit, ThreadPool& pool);
  // One row.
  TokenRows(std::span<const Encoding> windows, const model::Source& source) { append(windows, source); }

  TokenRows subset(const RowList& rows) const;
  void append(const TokenRows& rows, std::size_t row);
  // A tagger's rows with each window as a row of its own, so that a long text needs no more memory than a
  // short one. Other rows stay whole.
  TokenRows by_window() const;

  std::size_t size() const { return truncated_.size(); }
  Index windows(std::size_t row) const {
    return static_cast<Index>(first_window_[row + 1] - first_window_[row]);
  }
  Index tokens(std::size_t row) const {
    return static_cast<Index>(ids_.start(first_window_[row + 1]) - ids_.start(first_window_[row]));
  }
  bool truncated(std::size_t row) const { return truncated_[row]; }
  const std::vector<bool>& truncation() const { return truncated_; }
  std::int64_t truncated_rows() const;

  // Empty unless the rows are a tagger's.
  const Ragged<Word>& words() const { return words_; }
  // Of all rows, end to end.
  const Stored<std::int32_t>& ids() const { return ids_.items(); }

  // Where a run of rows that starts at `begin` ends, if it is to hold at most `budget` tokens but at least
  // one row.
  std::size_t end_of_batch(std::size_t begin, Index budget) const;

  void add_to(PackedBatch& batch, std::size_t row, RandomKey key = RandomKey()) const;

  // How many rows of a network's output are this row's: one for each window, or a tagger's for each token.
  Index output_rows(std::size_t row) const { return words_.empty() ? windows(row) : tokens(row); }
  // From those to the row's logits: their mean, or those of each word's first token.
  void read_logits(std::size_t row, const Matrix& output, std::vector<float>& logits) const;
  // And back: fills `output` with the derivative of `scale` times a loss, given that by the row's logits.
  void spread_gradient(std::size_t row, std::span<const float> gradient, double scale,
                       const Matrix& output) const;

 private:
  void append(std::span<const Encoding> windows, const model::Source& source);
  void append_window(const TokenRows& rows, std::size_t window);
  std::vector<Index> first_tokens(std::size_t row) const;

  Ragged<std::int32_t> ids_;  // of each window
  Stored<std::uint8_t> type_ids_;
  RowList first_window_ = {0};  // of each row
  std::vector<bool> truncated_;
  Ragged<Word> words_;           // of each row
  Ragged<std::int32_t> firsts_;  // of each window: see text::Covering
};

// A row's logits are the mean of its windows'. `window_logits` is [windows, outputs].
void pool_windows(const Matrix& window_logits, std::span<float> row_logits);

}  // namespace tamis::infer
