#include "infer/token_rows.hpp"

#include <algorithm>
#include <exception>

#include "base/errors.hpp"

namespace tamis::infer {

TokenRows::TokenRows(std::span<const Text> texts, const model::Source& source, const text::Fit& fit,
                     ThreadPool& pool) {
  // Encodings carry offsets, which makes them several times the size of what is kept.
  constexpr std::size_t kRowsAtOnce = 2048;
  struct Outcome {
    std::vector<Encoding> windows;
    std::exception_ptr refusal;  // kept, so that the first bad row is reported whichever thread meets it
  };
  for (std::size_t first = 0; first < texts.size(); first += kRowsAtOnce) {
    std::vector<Outcome> outcomes(std::min(kRowsAtOnce, texts.size() - first));
    pool.run_ranges(std::ssize(outcomes), 16, [&](Index begin, Index end, int) {
      for (Index i = begin; i < end; ++i) {
        try {
          outcomes[i].windows = source.tokenizer.fit(texts[first + i], fit);
        } catch (const InputError&) {
          outcomes[i].refusal = std::current_exception();
        }
      }
    });
    for (const Outcome& outcome : outcomes) {
      if (outcome.refusal) std::rethrow_exception(outcome.refusal);
      append(outcome.windows, source);
    }
  }
}

void TokenRows::append(std::span<const Encoding> windows, const model::Source& source) {
  const Index types = source.config.token_types;
  for (const Encoding& window : windows) {
    if (window.ids.empty()) refuse("{}: its tokenizer makes no token of an empty text", source.name);
    ids_.insert(ids_.end(), window.ids.begin(), window.ids.end());
    for (const std::int32_t type : window.type_ids) {
      if (types > 0 && (type < 0 || type >= types)) {
        refuse("{}: a row has the token type {}, but the model has only {}", source.name, type, types);
      }
      type_ids_.push_back(static_cast<std::uint8_t>(type));
    }
    first_token_.push_back(std::ssize(ids_));
  }
  first_window_.push_back(std::ssize(first_token_) - 1);
  truncated_.push_back(windows.front().truncated);
}

TokenRows TokenRows::subset(std::span<const std::size_t> rows) const {
  TokenRows chosen;
  for (const std::size_t row : rows) {
    for (Index window = first_window_[row]; window < first_window_[row + 1]; ++window) {
      const Index begin = first_token_[window];
      const Index end = first_token_[window + 1];
      chosen.ids_.insert(chosen.ids_.end(), ids_.begin() + begin, ids_.begin() + end);
      chosen.type_ids_.insert(chosen.type_ids_.end(), type_ids_.begin() + begin, type_ids_.begin() + end);
      chosen.first_token_.push_back(std::ssize(chosen.ids_));
    }
    chosen.first_window_.push_back(std::ssize(chosen.first_token_) - 1);
    chosen.truncated_.push_back(truncated_[row]);
  }
  return chosen;
}

std::int64_t TokenRows::truncated_rows() const {
  return std::count(truncated_.begin(), truncated_.end(), true);
}

std::size_t TokenRows::end_of_batch(std::size_t begin, Index budget) const {
  std::size_t end = begin + 1;
  for (Index total = tokens(begin); end < size() && total + tokens(end) <= budget; ++end)
    total += tokens(end);
  return end;
}

void TokenRows::add_to(PackedBatch& batch, std::size_t row, RandomKey key) const {
  for (Index window = 0; window < windows(row); ++window) {
    const Index begin = first_token_[first_window_[row] + window];
    const Index count = first_token_[first_window_[row] + window + 1] - begin;
    batch.add(std::span(ids_).subspan(begin, count), std::span(type_ids_).subspan(begin, count),
              key.fork(window));
  }
}

void pool_windows(const Matrix& window_logits, std::span<float> row_logits) {
  for (Index col = 0; col < window_logits.cols; ++col) {
    double sum = 0;
    for (Index window = 0; window < window_logits.rows; ++window) sum += window_logits.floats(window)[col];
    row_logits[col] = static_cast<float>(sum / static_cast<double>(window_logits.rows));
  }
}

}  // namespace tamis::infer
