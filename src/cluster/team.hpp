// The ranks of one job. They make the same calls in the same order, and a failure on one ends them all.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "cluster/transport.hpp"

namespace tamis::cluster {

class Team {
 public:
  explicit Team(std::unique_ptr<Transport> transport);

  int rank() const { return transport_->rank(); }
  int size() const { return transport_->size(); }
  bool leads() const { return rank() == 0; }
  // Whether this rank is the one to tell the user how the job ended.
  bool speaks() const { return leads() || broken_; }

  // "rank 1 on HOST"
  std::string name_of(int rank) const;

  // How many ranks may run on the same cores as this one, itself included.
  int sharers() const;

  // Calls `work`. If that throws on any rank, this throws the same error on all.
  void together(const std::function<void()>& work);

  // Every rank's bytes. Throws the error of a rank that has failed since the last call.
  std::vector<std::string> exchange(std::string_view own);

  // Every rank's values, end to end in rank order.
  template <class T>
  std::vector<T> gather(std::span<const T> own) {
    std::string bytes;
    for (const std::string& part : exchange({reinterpret_cast<const char*>(own.data()), own.size_bytes()}))
      bytes += part;
    std::vector<T> all(bytes.size() / sizeof(T));
    std::ranges::copy(bytes, reinterpret_cast<char*>(all.data()));
    return all;
  }

  bool any(bool own);

  // From now on the sums are between GPUs.
  void use_gpus();

  // Sums are started only inside `work`. The other ranks cannot hear of a failure there, so it breaks the
  // team: this rank reports it, and then ends the job.
  void summing(const std::function<void()>& work);
  Adder& adder() { return gpus_ ? *gpus_ : *transport_; }

 private:
  std::vector<std::string> meet(char state, std::string_view payload);

  std::unique_ptr<Transport> transport_;
  std::unique_ptr<Adder> gpus_;
  std::vector<std::string> places_;  // each rank's host, a line break, and its cores
  bool failure_is_shared_ = false;
  bool broken_ = false;
};

}  // namespace tamis::cluster
