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
  void start_keeping();

  // From now on, results are taken from those kept, in the same order. `chosen` are sequences of `kept`.
  void start_recalling(const Sequences& kept, std::span<const Index> chosen);

  void stop();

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

  void recall(const Matrix& target);

  Backend& backend_;
  State state_ = State::off;
  std::deque<Buffer> results_;
  std::vector<Choice> choices_;
  Index kept_tokens_ = 0;
};

}  // namespace tamis
