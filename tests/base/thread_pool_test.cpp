// Every task runs once, whatever the threads and the callers.
#include "base/thread_pool.hpp"

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <memory>
#include <stdexcept>

namespace tamis::test {
namespace {

TEST(ThreadPool, CoversEveryIndexOnceForSeveralCallers) {
  ThreadPool pool(3);
  const auto call = [&] {
    for (int count = 0; count < 60; ++count) {
      std::vector<int> visits(count);
      pool.run_ranges(count, 4, [&](std::int64_t begin, std::int64_t end, int worker) {
        EXPECT_LT(worker, pool.size());
        for (std::int64_t i = begin; i < end; ++i) ++visits[i];
      });
      EXPECT_THAT(visits, testing::Each(1));
    }
  };
  std::thread other(call);
  call();
  other.join();
}

TEST(ThreadPool, PassesAnExceptionOnAndGoesOnWorking) {
  ThreadPool pool(2);
  EXPECT_THROW(pool.run(8, [](std::int64_t, int) { throw std::runtime_error("task"); }), std::runtime_error);
  std::atomic<int> done = 0;
  pool.run(8, [&](std::int64_t, int) { ++done; });
  EXPECT_EQ(done, 8);
}

TEST(ThreadPool, HasAllItsThreadsInAForkedChildAndEndsThere) {
  auto used = std::make_unique<ThreadPool>(3);
  auto idle = std::make_unique<ThreadPool>(3);
  const auto meet = [](ThreadPool& pool) {
    std::latch all(3);
    pool.run(3, [&](std::int64_t, int) { all.arrive_and_wait(); });
  };
  // A thread that is still starting holds locks of the sanitizers' runtime, which a child would wait for.
  meet(*idle);
  meet(*used);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    meet(*used);
    used.reset();
    idle.reset();
    _exit(0);
  }
  meet(*used);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace tamis::test
