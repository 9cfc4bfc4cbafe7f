#include "base/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <string>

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
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // ID:CONTROLLERS:PATH
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::filesystem::path mount = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    // A container sees its own group at the top of the mount, whatever path the line gives.
    for (auto path = std::filesystem::path(line.substr(second + 1)).relative_path();;
         path = path.parent_path()) {
      if (const auto quota = quota_in(mount / path)) limit = std::min(*quota, limit.value_or(*quota));
      if (path.empty()) break;
    }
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
