// A queue, and the one thread that runs a model on batches packed from every request in it.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <variant>

#include "tamis/model.hpp"

namespace tamis::server {

using Clock = std::chrono::steady_clock;
using Answer = std::variant<Prediction, Explanation>;

struct Outcome {
  std::vector<Answer> answers;  // one for each text, unless it failed
  std::exception_ptr failure;   // Interrupted, if the job was abandoned
  Clock::duration in_model{};   // of the batches that it shared
};

struct Job {
  std::vector<Text> texts;  // at least one
  std::vector<int> tokens;  // of each text
  ExplainOptions explain;
  std::shared_ptr<const std::atomic<bool>> abandoned;
  std::function<void(Outcome)> done;  // called once, on any thread; it must not throw
  // Classes of its own. Such a job shares its batches with no other.
  std::shared_ptr<const ZeroShotOptions> zero_shot;

  bool is_abandoned() const { return abandoned && *abandoned; }
};

struct Batch {
  std::span<const Text> texts;
  std::int64_t tokens = 0;
  const Job& first;  // whose text comes first
};

// Gives one answer for each text. Only the batcher's thread calls it.
using Work = std::function<std::vector<Answer>(const Batch&)>;

struct BatchLimits {
  std::int64_t queue = 0;   // texts taken on and not yet answered; a job with more needs all of the queue
  std::int64_t tokens = 0;  // of a batch; a text with more goes alone
};

// A batch is whatever waits when the model comes free, so nothing waits for company.
class Batcher {
 public:
  Batcher(Work work, BatchLimits limits);
  ~Batcher();  // finishes every job

  // Whether submit() would now take that many texts. If it is short of room, it drops abandoned jobs.
  bool has_room(std::int64_t texts);

  // False if the queue has no room, and then `done` is never called.
  bool submit(Job job);

  std::int64_t load() const;

 private:
  struct Entry {
    Job job;
    std::int64_t cost = 0;
    std::size_t taken = 0;  // texts that have gone into a batch
    Outcome outcome;

    std::size_t owed() const { return taken - outcome.answers.size(); }
  };
  using Entries = std::list<Entry>;

  bool await_jobs();
  void run_batch();
  void answer(std::span<const Text> texts, Entries::iterator begin, Entries::iterator end);
  void drop_abandoned();
  void finish(Entries& entries);

  const Work work_;
  const BatchLimits limits_;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  Entries waiting_;
  std::int64_t load_ = 0;
  bool closing_ = false;

  std::thread thread_;
};

}  // namespace tamis::server
