// How many cores, and how much more memory, this process may really use.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace tamis {

// The smaller of the affinity mask's size and the cgroup's quota.
int usable_cores();

// The tightest CPU quota, rounded up to whole cores, on the way from the process's cgroup (v1 or v2) to the
// top. `root` is where proc/ and sys/ are.
std::optional<int> cgroup_core_limit(const std::filesystem::path& root = "/");

// In bytes: the least of what the system has free (swap included), the cgroup's limit and the process's own
// limits. `root` is where proc/ and sys/ are.
std::int64_t available_memory(const std::filesystem::path& root = "/");

}  // namespace tamis
