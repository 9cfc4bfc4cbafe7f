#include "infer/token_rows.hpp"

#include <algorithm>
#include <exception>

#include "base/errors.hpp"

namespace tamis::infer {

TokenRows::TokenRows(const data::Texts& texts, const model::Source& source, const text::Fit& fit,
                     ThreadPool& pool) {
  // Encodings carry offsets, which makes them several times the size of what is kept.
  constexpr std::size_t kRowsAtOnce = 2048;
  const bool by_word = fit.words != text::WordRule::none;
  struct Outcome {
    text::Covering tokens;
    std::exception_ptr refusal;  // kept, so that the first bad row is reported whichever thread meets it
  };
  for (std::size_t first = 0; first < texts.size(); first += kRowsAtOnce) {
    std::vector<Outcome> outcomes(std::min(kRowsAtOnce, texts.size() - first));
    pool.run_ranges(std::ssize(outcomes), 16, [&](Index begin, Index end, int) {
      for (Index i = begin; i < end; ++i) {
        try {
          const Text text = texts[first + i];
          outcomes[i].tokens =
              by_word ? source.tokenizer.cover(text, fit) : text::Covering{source.tokenizer.fit(text, fit)};
        } catch (const InputError&) {
          outcomes[i].refusal = std::current_exception();
        }
      }
    });
    for (const Outcome& outcome : outcomes) {
      if (outcome.refusal) std::rethrow_exception(outcome.refusal);
      append(outcome.tokens.windows, source);
      if (by_word) words_.push_back(outcome.tokens.words);
      for (const std::vector<std::int32_t>& firsts : outcome.tokens.firsts) firsts_.push_back(firsts);
    }
  }
}

void TokenRows::append(std::span<const Encoding> windows, const model::Source& source) {
  const Index types = source.config.token_types;
  for (const Encoding& window : windows) {
    if (window.ids.empty()) refuse("{}: its tokenizer makes no token of an empty text", source.name);
    ids_.push_back(window.ids);
    const std::size_t first = type_ids_.size();
    type_ids_.grow(window.ids.size());
    auto narrow = type_ids_.edit(first, window.ids.size()).begin();
    for (const std::int32_t type : window.type_ids) {
      if (types > 0 && (type < 0 || type >= types)) {
        refuse("{}: a row has the token type {}, but the model has only {}", source.name, type, types);
      }
      *narrow++ = static_cast<std::uint8_t>(type);
    }
  }
  first_window_.push_back(ids_.size());
  truncated_.push_back(windows.front().truncated);
}

void TokenRows::append_window(const TokenRows& rows, std::size_t window) {
  ids_.push_back(rows.ids_[window]);
  type_ids_.append(rows.type_ids_.view(rows.ids_.start(window), rows.ids_[window].size()));
  if (!rows.firsts_.empty()) firsts_.push_back(rows.firsts_[window]);
}

void TokenRows::append(const TokenRows& rows, std::size_t row) {
  for (std::size_t window = rows.first_window_[row]; window < rows.first_window_[row + 1]; ++window)
    append_window(rows, window);
  first_window_.push_back(ids_.size());
  truncated_.push_back(rows.truncated_[row]);
  if (!rows.words_.empty()) words_.push_back(rows.words_[row]);
}

TokenRows TokenRows::by_window() const {
  if (words_.empty() || ids_.size() == size()) return *this;
  TokenRows apart;
  for (std::size_t window = 0; window < ids_.size(); ++window) {
    apart.append_window(*this, window);
    apart.first_window_.push_back(window + 1);
    apart.truncated_.push_back(false);
    apart.words_.push_back(words_.items().view(firsts_.start(window), firsts_[window].size()));
  }
  return apart;
}

TokenRows TokenRows::subset(const RowList& rows) const {
  TokenRows chosen;
  for (const std::size_t row : rows) chosen.append(*this, row);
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
  const std::size_t first = first_window_[row];
  for (std::size_t window = first; window < first_window_[row + 1]; ++window) {
    const std::span<const std::int32_t> own = ids_[window];
    batch.add(own, type_ids_.view(ids_.start(window), own.size()), key.fork(window - first));
  }
}

// Among the row's tokens.
std::vector<Index> TokenRows::first_tokens(std::size_t row) const {
  std::vector<Index> places;
  const std::size_t first = first_window_[row];
  for (std::size_t window = first; window < first_window_[row + 1]; ++window) {
    const auto before = static_cast<Index>(ids_.start(window) - ids_.start(first));
    for (const std::int32_t place : firsts_[window]) places.push_back(before + place);
  }
  return places;
}

void TokenRows::read_logits(std::size_t row, const Matrix& output, std::vector<float>& logits) const {
  logits.resize(words_.empty() ? output.cols : 0);
  if (words_.empty()) return pool_windows(output, logits);
  for (const Index token : first_tokens(row))
    logits.insert(logits.end(), output.floats(token), output.floats(token) + output.cols);
}

void TokenRows::spread_gradient(std::size_t row, std::span<const float> gradient, double scale,
                                const Matrix& output) const {
  const auto fill = [&](Index target, std::span<const float> slopes, Index sharers) {
    for (Index col = 0; col < output.cols; ++col)
      output.floats(target)[col] = static_cast<float>(slopes[col] * scale / static_cast<double>(sharers));
  };
  if (words_.empty()) {
    for (Index window = 0; window < output.rows; ++window) fill(window, gradient, output.rows);
    return;
  }
  std::fill(output.floats(), output.floats(output.rows), 0.F);
  for (const Index token : first_tokens(row)) {
    fill(token, gradient, 1);
    gradient = gradient.subspan(output.cols);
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
