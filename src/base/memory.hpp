// How much more memory this process could take.
#pragma once

#include <cstdint>
#include <filesystem>

namespace tamis {

// In bytes: the least of what the system has free (swap included), the cgroup's limit and the process's own
// limits. `root` is where proc/ and sys/ are.
std::int64_t available_memory(const std::filesystem::path& root = "/");

}  // namespace tamis
