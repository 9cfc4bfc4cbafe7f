// What this build would use on this machine.
#pragma once

#include <filesystem>
#include <string>

#include "tamis/options.hpp"

namespace tamis {

struct SystemInfo {
  std::string device;     // "cpu" or "reference"
  std::string precision;  // "f32", "bf16" or "int8"
  std::string kernels;    // the instruction set and the source of matrix products, in words
  int threads = 0;
  std::filesystem::path hub_cache;
};

const char* version();

SystemInfo describe_system(const RuntimeOptions& options = {});

}  // namespace tamis
