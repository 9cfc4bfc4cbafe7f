// libFuzzer's entry. The variable TAMIS_FUZZ_TARGET names the parser.
#include <cstddef>
#include <cstdlib>

#include "fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const char* const target = std::getenv("TAMIS_FUZZ_TARGET");
  tamis::test::feed(target != nullptr ? target : "pickle", {data, size});
  return 0;
}
