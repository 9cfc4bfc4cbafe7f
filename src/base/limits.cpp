#include "base/limits.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

namespace tamis {
namespace {

// The folders from the process's own group (v1 or v2) to the top, for a controller such as "cpu". Some may
// not exist.
std::vector<std::filesystem::path> cgroup_folders(const std::string& controller,
                                                  const std::filesystem::path& root) {
  const std::string listed = "," + controller + ",";
  std::vector<std::filesystem::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // ID:CONTROLLERS:PATH
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && ("," + controllers + ",").find(listed) == std::string::npos) continue;
    const std::filesystem::path mount = root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller);
    // A container sees its own group at the top of the mount, whatever path the line gives.
    for (auto path = std::filesystem::path(line.substr(second + 1)).relative_path();;
         path = path.parent_path()) {
      folders.push_back(mount / path);
      if (path.empty()) break;
    }
  }
  return folders;
}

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

// A line such as "MemAvailable:  1024 kB", in bytes.
std::optional<std::int64_t> proc_field(const std::filesystem::path& file, const std::string& name) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(name + ":")) return std::stoll(line.substr(name.size() + 1)) * 1024;
  }
  return std::nullopt;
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

std::int64_t available_memory(const std::filesystem::path& root) {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  const auto used = [&](const char* name) { return proc_field(root / "proc/self/status", name).value_or(0); };
  if (const auto free = proc_field(root / "proc/meminfo", "MemAvailable")) {
    least = *free + proc_field(root / "proc/meminfo", "SwapFree").value_or(0);
  }
  for (const auto& group : cgroup_folders("memory", root)) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      std::int64_t limit = 0;
      if (std::ifstream(group / file) >> limit) least = std::min(least, limit - used("RssAnon"));
    }
  }
  for (const auto& [resource, field] : {std::pair{RLIMIT_AS, "VmSize"}, std::pair{RLIMIT_DATA, "VmData"}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
      least = std::min(least, static_cast<std::int64_t>(limit.rlim_cur) - used(field));
    }
  }
  return std::max<std::int64_t>(least, 0);
}

}  // namespace tamis
