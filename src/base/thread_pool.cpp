#include "base/thread_pool.hpp"

#include <unistd.h>

#include <chrono>
#include <memory>
#include <utility>

namespace tamis {
namespace {

// Operations follow one another within microseconds, and waking a sleeping thread takes tens of them.
template <class T>
void await_change(const std::atomic<T>& value, T old) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
  while (value.load() == old) {
    if (std::chrono::steady_clock::now() > deadline) value.wait(old);
  }
}

}  // namespace

ThreadPool::ThreadPool(int threads) : size_(std::max(threads, 1)) {
  try {
    start();
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::start() {
  process_ = getpid();
  for (int worker = 1; worker < size_; ++worker) workers_.emplace_back([this, worker] { work(worker); });
}

// A fork copies the handles but not the threads, so they can be neither joined nor detached.
bool ThreadPool::forget_parents_workers() {
  if (process_ == getpid()) return false;
  for (std::thread& worker : workers_) std::construct_at(&worker);
  workers_.clear();
  return true;
}

void ThreadPool::stop() {
  forget_parents_workers();
  stopping_ = true;
  ++round_;
  round_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::dispatch(std::int64_t tasks, const void* body, Call call) {
  const std::lock_guard turn(turn_);
  if (tasks <= 1 || size_ == 1) {
    for (std::int64_t task = 0; task < tasks; ++task) call(body, task, 0);
    return;
  }
  if (forget_parents_workers()) start();
  body_ = body;
  call_ = call;
  tasks_ = tasks;
  unfinished_ = static_cast<std::int32_t>(tasks);
  unclaimed_ = tasks;
  ++round_;
  round_.notify_all();
  claim_tasks(0);
  for (std::int32_t left = unfinished_; left != 0; left = unfinished_) await_change(unfinished_, left);
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

// A worker reads the job only while it holds one of its tasks, so one that wakes late does no harm.
void ThreadPool::claim_tasks(int worker) {
  for (std::int64_t left = unclaimed_--; left > 0; left = unclaimed_--) {
    try {
      call_(body_, tasks_ - left, worker);
    } catch (...) {
      const std::lock_guard lock(error_mutex_);
      if (!error_) error_ = std::current_exception();
    }
    if (--unfinished_ == 0) unfinished_.notify_all();
  }
}

void ThreadPool::work(int worker) {
  for (std::uint32_t seen = 0;;) {
    await_change(round_, seen);
    seen = round_;
    if (stopping_) return;
    claim_tasks(worker);
  }
}

}  // namespace tamis
