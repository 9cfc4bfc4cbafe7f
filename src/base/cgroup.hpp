// Finds the control groups that limit this process.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tamis {

// The folders from the process's own group (v1 or v2) to the top, for a controller such as "cpu". Some may
// not exist.
std::vector<std::filesystem::path> cgroup_folders(const std::string& controller,
                                                  const std::filesystem::path& root);

}  // namespace tamis
