// The one thread pool. Tasks are claimed one by one, so a slow or descheduled core delays only its own task.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace tamis {

// It survives a fork between calls: the child starts threads of its own when it first needs them.
class ThreadPool {
 public:
  // The calling thread counts as one of `threads`.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return size_; }

  // Calls body(task, worker) for each task in [0, tasks), where worker is in [0, size()), and rethrows the
  // first exception. Allocates nothing. Callers on several threads take turns; a task must not call run().
  template <class Body>
  void run(std::int64_t tasks, const Body& body) {
    dispatch(tasks, &body, [](const void* erased, std::int64_t task, int worker) {
      (*static_cast<const Body*>(erased))(task, worker);
    });
  }

  // Calls body(begin, end, worker) over [0, count) in pieces of `grain`, whatever the number of threads.
  template <class Body>
  void run_ranges(std::int64_t count, std::int64_t grain, const Body& body) {
    run((count + grain - 1) / grain, [&](std::int64_t task, int worker) {
      body(task * grain, std::min(count, (task + 1) * grain), worker);
    });
  }

 private:
  using Call = void (*)(const void*, std::int64_t, int);

  void dispatch(std::int64_t tasks, const void* body, Call call);
  void claim_tasks(int worker);
  void work(int worker);
  void start();
  void stop();
  bool forget_parents_workers();

  const int size_;
  pid_t process_ = 0;  // the one that the workers run in
  std::mutex turn_;
  const void* body_ = nullptr;
  Call call_ = nullptr;
  std::int64_t tasks_ = 0;
  std::mutex error_mutex_;
  std::exception_ptr error_;
  alignas(64) std::atomic<std::int64_t> unclaimed_ = 0;
  alignas(64) std::atomic<std::int32_t> unfinished_ = 0;
  alignas(64) std::atomic<std::uint32_t> round_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace tamis
