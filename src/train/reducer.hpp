// Adds the ranks' gradients up, bucket by bucket, while the backward pass goes on below them.
#pragma once

#include <unordered_map>

#include "cluster/team.hpp"
#include "infer/token_rows.hpp"
#include "model/network.hpp"

namespace tamis::training {

class Reducer {
 public:
  Reducer(const model::Network& network, Tape& tape, cluster::Team& team);

  cluster::Team& team() const { return team_; }

  // The next backward pass is this rank's last of the step, so a bucket may leave as soon as it is filled.
  void send_early();

  // Sends the rest, and waits. `rows` are those of all ranks. Without `computed`, this one adds zeros.
  void finish(const infer::TokenRows& tokens, std::span<const std::size_t> rows, bool computed);

  // By this rank, on average over the steps so far.
  Index bytes_sent_a_step() const;

 private:
  struct Bucket {
    std::vector<Matrix> gradients;
    std::size_t filled = 0;
  };

  void send(std::span<const Matrix> gradients);

  const model::Network& network_;
  Tape& tape_;
  cluster::Team& team_;
  std::vector<Bucket> buckets_;  // from the head down
  std::unordered_map<const std::byte*, std::size_t> bucket_of_;
  std::size_t next_ = 0;
  std::vector<const model::TensorEntry*> tables_;
  Buffer word_rows_;
  Index bytes_ = 0;
  Index steps_ = 0;
};

}  // namespace tamis::training
