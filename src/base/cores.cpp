#include "base/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>

#include "base/cgroup.hpp"

namespace tamis {
namespace {

// "max" (v2) and -1 (v1) mean no quota.
std::optional<int> quota_in(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min(std::ceil(quota / period), 1e6));
}

}  // namespace

std::optional<int> cgroup_core_limit(const std::filesystem::path& root) {
  std::optional<int> limit;
  for (const auto& group : cgroup_folders("cpu", root)) {
    if (const auto quota = quota_in(group)) limit = std::min(*quota, limit.value_or(*quota));
  }
  return limit;
}

int usable_cores() {
  std::array<cpu_set_t, 8> mask{};  // room for 8,192 processors
  const int allowed =
      sched_getaffinity(0, sizeof mask, mask.data()) == 0 ? CPU_COUNT_S(sizeof mask, mask.data()) : 1;
  return std::max(1, std::min(allowed, cgroup_core_limit().value_or(allowed)));
}

}  // namespace tamis
