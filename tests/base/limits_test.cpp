// The cores and memory that a container allows, read from mock proc/ and sys/ folders.
#include <gtest/gtest.h>

#include "base/limits.hpp"
#include "support/scratch.hpp"

namespace tamis::test {
namespace {

TEST(Cores, TheTightestQuotaOnTheWayUpCounts) {
  const Scratch root;
  root.write("proc/self/cgroup", "0::/pod/app\n");
  root.write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_core_limit(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  root.write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  EXPECT_EQ(cgroup_core_limit(root.path()), 3);
}

TEST(Cores, Version1InAContainerIsAtTheTopOfTheMount) {
  const Scratch root;
  root.write("proc/self/cgroup", "3:cpuset:/x\n2:cpu,cpuacct:/docker/abc\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cgroup_core_limit(root.path()), 1);
}

TEST(Memory, IsTheLeastOfWhatIsFreeAndWhatTheGroupAllows) {
  const Scratch root;
  root.write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:   4000 kB\nSwapFree: 1000 kB\n");
  root.write("proc/self/status", "RssAnon:\t 1 kB\n");
  root.write("proc/self/cgroup", "0::/app\n");
  root.write("sys/fs/cgroup/app/memory.max", "max\n");
  EXPECT_EQ(available_memory(root.path()), 5000 * 1024);
  root.write("sys/fs/cgroup/memory.max", "1001024\n");
  EXPECT_EQ(available_memory(root.path()), 1'000'000);
}

}  // namespace
}  // namespace tamis::test
