// A queue, and the one thread that runs a model on batches packed from every request in it.
#pragma once

#include <algorithm>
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
using Answer = std::variant<Prediction, Explanation, Embedding>;

struct Outcome {
  std::vector<Answer> answers;  // one for each text, unless it failed
  std::exception_ptr failure;   // Interrupted, if the job was abandoned
  Clock::duration in_model{};   // of the batches that it shared
};

struct Batch {
  std::span<const Text> texts;
  std::int64_t tokens = 0;
};

// Gives one answer for each text. Only the batcher's thread calls it.
using Work = std::function<std::vector<Answer>(const Batch&)>;

struct Job {
  std::vector<Text> texts;           // at least one
  std::vector<int> tokens;           // of each text
  std::shared_ptr<const Work> work;  // only jobs that share it share a batch
  std::shared_ptr<const std::atomic<bool>> abandoned;
  std::function<void(Outcome)> done;  // called once, on any thread; it must not throw

  bool is_abandoned() const { return abandoned && *abandoned; }
};

struct BatchLimits {
  std::int64_t queue = 0;   // places, of which each text takes one until its job is answered
  std::int64_t share = 1;   // the most that a job takes, so that a large one leaves room for others
  std::int64_t tokens = 0;  // of a batch; a text with more goes alone
  bool background = false;  // the thread runs at a lower priority
};

// A batch is whatever waits when the model comes free, so nothing waits for company.
class Batcher {
 public:
  explicit Batcher(BatchLimits limits);
  ~Batcher();  // finishes every job

  // Whether submit() would now take that many texts. If it is short of room, it drops abandoned jobs.
  bool has_room(std::int64_t texts);

  // False if the queue has no room, and then `done` is never called.
  bool submit(Job job);

  // The texts of the jobs that have no outcome yet.
  std::int64_t load() const;

 private:
  struct Entry {
    Job job;
    std::size_t taken = 0;  // texts that have gone into a batch
    Outcome outcome;

    std::size_t owed() const { return taken - outcome.answers.size(); }
  };
  using Entries = std::list<Entry>;

  std::int64_t places_for(std::int64_t texts) const { return std::min(texts, limits_.share); }
  bool await_jobs();
  void run_batch();
  void answer(std::span<const Text> texts, Entries::iterator begin, Entries::iterator end);
  void drop_abandoned();
  void finish(Entries& entries);

  const BatchLimits limits_;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  Entries waiting_;
  std::int64_t load_ = 0;
  std::int64_t places_taken_ = 0;
  bool closing_ = false;

  std::thread thread_;
};

}  // namespace tamis::server
