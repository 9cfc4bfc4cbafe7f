#include "autograd/replay.hpp"

namespace tamis {

void Replay::start_keeping() {
  results_.clear();
  // A GPU computes a pass again sooner than it could pick its rows out of every result.
  state_ = backend_.on_host() ? State::keeping : State::off;
}

void Replay::start_recalling(const Sequences& kept, std::span<const Index> chosen) {
  if (state_ == State::off) return;
  state_ = State::recalling;
  kept_tokens_ = kept.rows();
  choices_.clear();
  for (const Index sequence : chosen)
    choices_.push_back({sequence, kept.offsets[sequence], kept.length(sequence)});
}

void Replay::stop() {
  results_.clear();
  state_ = State::off;
}

// A result has a row for each token, or one for each sequence. It is released at once, to make room for the
// next.
void Replay::recall(const Matrix& target) {
  const Buffer result = std::move(results_.front());
  results_.pop_front();
  if (!target) return;
  const bool by_token = result.rows == kept_tokens_;
  for (Index row = 0; const Choice& choice : choices_) {
    const Matrix part =
        by_token ? result.row_range(choice.first_token, choice.tokens) : result.row_range(choice.sequence, 1);
    backend_.elementwise({.input = part, .output = target.row_range(row, part.rows)});
    row += part.rows;
  }
}

}  // namespace tamis
