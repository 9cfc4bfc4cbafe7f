// Spares a second forward pass, over some of the first one's sequences, from computing any matmul again.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "backend/backend.hpp"

namespace tamis {

class Replay {
 public:
  explicit Replay(Backend& backend) : backend_(backend) {}

  // From now on, results are kept, unless the device is quicker to compute them again.
  void start_keeping() {
    results_.clear();
    // A GPU computes a pass again sooner than it could pick its rows out of every result.
    state_ = backend_.on_host() ? State::keeping : State::off;
  }

  // From now on, results are taken from those kept, in the same order. `chosen` are sequences of `kept`.
  void start_recalling(const Sequences& kept, std::span<const Index> chosen) {
    if (state_ == State::off) return;
    state_ = State::recalling;
    kept_tokens_ = kept.rows();
    choices_.clear();
    for (const Index sequence : chosen)
      choices_.push_back({sequence, kept.offsets[sequence], kept.length(sequence)});
  }

  void stop() {
    results_.clear();
    state_ = State::off;
  }

  // Fills `output` and the optional `slope`, by calling `compute` unless they can be recalled.
  template <class Compute>
  void fill(const Buffer& output, const Buffer& slope, const Compute& compute) {
    if (state_ == State::recalling) {
      recall(output);
      recall(slope);
      return;
    }
    compute();
    if (state_ == State::keeping) results_.insert(results_.end(), {output, slope});
  }

 private:
  enum class State { off, keeping, recalling };

  struct Choice {
    Index sequence;
    Index first_token;
    Index tokens;
  };

  // A result has a row for each token, or one for each sequence. It is released at once, to make room for the
  // next.
  void recall(const Matrix& target) {
    const Buffer result = std::move(results_.front());
    results_.pop_front();
    if (!target) return;
    const bool by_token = result.rows == kept_tokens_;
    for (Index row = 0; const Choice& choice : choices_) {
      const Matrix part = by_token ? result.row_range(choice.first_token, choice.tokens)
                                   : result.row_range(choice.sequence, 1);
      backend_.elementwise({.input = part, .output = target.row_range(row, part.rows)});
      row += part.rows;
    }
  }

  Backend& backend_;
  State state_ = State::off;
  std::deque<Buffer> results_;
  std::vector<Choice> choices_;
  Index kept_tokens_ = 0;
};

}  // namespace tamis
