// Each operation of a back end, against the reference. The tests and `tamis selftest` run the same cases.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "backend/backend.hpp"

namespace tamis::conformance {

struct Suite;

struct Group {
  const char* name;
  void (*run)(Suite& suite);
  bool off_host_only = false;
  bool int16_only = false;

  bool applies_to(Backend& backend) const {
    return (!off_host_only || !backend.on_host()) && (!int16_only || backend.precision() == DType::i16);
  }
};

std::span<const Group> groups();

struct Outcome {
  int cases = 0;
  std::vector<std::string> failures;  // one line each
};

// The subjects must have one operand type. With `quick`, only a few small cases are run.
Outcome run_group(const Group& group, std::span<Backend* const> subjects, bool quick = false);

// Every kernel, on a few small cases. Empty if all is well.
std::string first_quick_failure(Backend& subject);

}  // namespace tamis::conformance
