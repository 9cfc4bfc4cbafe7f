#include "base/memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <string>

#include "base/cgroup.hpp"

namespace tamis {
namespace {

// A line such as "MemAvailable:  1024 kB", in bytes.
std::optional<std::int64_t> proc_field(const std::filesystem::path& file, const std::string& name) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(name + ":")) return std::stoll(line.substr(name.size() + 1)) * 1024;
  }
  return std::nullopt;
}

}  // namespace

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
