// What this build would use on this machine.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tamis/options.hpp"

namespace tamis {

struct SystemInfo {
  std::string device;     // "cpu", "cuda" or "reference"
  std::string precision;  // "f32", "bf16", "int16" or "int8"
  std::string kernels;    // the instruction set or the GPU, and the source of matmuls, in words
  int threads = 0;
  std::filesystem::path hub_cache;
};

const char* version();

SystemInfo describe_system(const RuntimeOptions& options = {});
// The observer is warned if there is a GPU that failed its check.
SystemInfo describe_system(const RuntimeOptions& options, Observer* observer);

// Of a device in one precision, with one set of kernels.
struct SelfTestResult {
  std::string device;
  std::string precision;
  std::string kernels;
  int cases = 0;
  std::vector<std::string> failures;  // one line each
};

// Checks every operation against plain loops, in each precision that the options leave open. Throws
// InputError if the device asked for is absent.
std::vector<SelfTestResult> self_test(const RuntimeOptions& options = {});

}  // namespace tamis
