// Admits jobs, packs their texts into batches, and hands each job its own answers.
#include "server/batcher.hpp"

#include <unistd.h>

#include <tuple>

#include "tamis/error.hpp"

namespace tamis::server {
namespace {

template <class Entry, class Test>
void move_if(std::list<Entry>& from, std::list<Entry>& to, const Test& test) {
  for (auto next = from.begin(); next != from.end();) {
    const auto entry = next++;
    if (test(*entry)) to.splice(to.end(), from, entry);
  }
}

}  // namespace

Batcher::Batcher(BatchLimits limits)
    : limits_(limits), thread_([this] {
        // On Linux this lowers the calling thread alone, and the threads that it goes on to start.
        if (limits_.background) std::ignore = nice(10);
        while (await_jobs()) run_batch();
      }) {}

Batcher::~Batcher() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

bool Batcher::has_room(std::int64_t texts) {
  const auto fits = [&] {
    const std::lock_guard lock(mutex_);
    return places_taken_ + places_for(texts) <= limits_.queue;
  };
  if (!fits()) drop_abandoned();
  return fits();
}

bool Batcher::submit(Job job) {
  const std::int64_t texts = std::ssize(job.texts);
  {
    const std::lock_guard lock(mutex_);
    if (places_taken_ + places_for(texts) > limits_.queue) return false;
    waiting_.push_back({std::move(job)});
    load_ += texts;
    places_taken_ += places_for(texts);
  }
  wake_.notify_one();
  return true;
}

std::int64_t Batcher::load() const {
  const std::lock_guard lock(mutex_);
  return load_;
}

bool Batcher::await_jobs() {
  std::unique_lock lock(mutex_);
  wake_.wait(lock, [this] { return closing_ || !waiting_.empty(); });
  return !waiting_.empty();
}

void Batcher::run_batch() {
  drop_abandoned();
  Entries batch;
  std::vector<Text> texts;
  {
    const std::lock_guard lock(mutex_);
    std::int64_t tokens = 0;
    const auto fits = [&](const Entry& entry) {
      return entry.taken < entry.job.texts.size() &&
             (texts.empty() || tokens + entry.job.tokens[entry.taken] <= limits_.tokens);
    };
    const auto may_join = [&](const Entry& entry) {
      return batch.empty() || batch.front().job.work == entry.job.work;
    };
    while (!waiting_.empty() && fits(waiting_.front()) && may_join(waiting_.front())) {
      batch.splice(batch.end(), waiting_, waiting_.begin());
      for (Entry& entry = batch.back(); fits(entry); ++entry.taken) {
        texts.push_back(std::move(entry.job.texts[entry.taken]));
        tokens += entry.job.tokens[entry.taken];
      }
    }
  }
  if (batch.empty()) return;
  answer(texts, batch.begin(), batch.end());
  {
    // What is left of a large job goes to the back, so that it holds up the others for one batch at a time.
    const std::lock_guard lock(mutex_);
    move_if(batch, waiting_, [](const Entry& entry) {
      return !entry.outcome.failure && entry.taken < entry.job.texts.size();
    });
  }
  finish(batch);
}

// `texts` are those that the entries have given up and have no answer for.
void Batcher::answer(std::span<const Text> texts, Entries::iterator begin, Entries::iterator end) {
  Batch batch{.texts = texts};
  for (auto entry = begin; entry != end; ++entry) {
    for (std::size_t text = entry->outcome.answers.size(); text < entry->taken; ++text)
      batch.tokens += entry->job.tokens[text];
  }
  const Clock::time_point began = Clock::now();
  std::vector<Answer> answers;
  try {
    answers = (*begin->job.work)(batch);
  } catch (...) {
    if (std::next(begin) == end) {
      begin->outcome.failure = std::current_exception();
      return;
    }
    // A text that the model refuses fails its own request, and no other.
    for (auto entry = begin; entry != end; ++entry) {
      const std::size_t count = entry->owed();
      answer(texts.first(count), entry, std::next(entry));
      texts = texts.subspan(count);
    }
    return;
  }
  const Clock::duration spent = Clock::now() - began;
  auto next = answers.begin();
  for (auto entry = begin; entry != end; ++entry) {
    while (entry->owed() > 0) entry->outcome.answers.push_back(std::move(*next++));
    entry->outcome.in_model += spent;
  }
}

void Batcher::drop_abandoned() {
  Entries dropped;
  {
    const std::lock_guard lock(mutex_);
    move_if(waiting_, dropped, [](const Entry& entry) { return entry.job.is_abandoned(); });
  }
  for (Entry& entry : dropped) entry.outcome.failure = std::make_exception_ptr(Interrupted("interrupted"));
  finish(dropped);
}

// Room is made first, so that a client that has its answer finds its place free.
void Batcher::finish(Entries& entries) {
  {
    const std::lock_guard lock(mutex_);
    for (const Entry& entry : entries) {
      load_ -= std::ssize(entry.job.texts);
      places_taken_ -= places_for(std::ssize(entry.job.texts));
    }
  }
  for (Entry& entry : entries) entry.job.done(std::move(entry.outcome));
}

}  // namespace tamis::server
