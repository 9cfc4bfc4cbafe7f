// Feeds each parser the inputs that once broke it, and its seeds, whole and cut short.
#include <gtest/gtest.h>

#include "base/files.hpp"
#include "fuzz/targets.hpp"

namespace tamis::test {
namespace {

TEST(Fuzzing, SeedsAndFindsAreReadOrRefused) {
  int inputs = 0;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(TAMIS_FUZZ_INPUTS)) {
    if (!file.is_regular_file()) continue;
    const std::string target = file.path().parent_path().filename().string();
    const std::string bytes = read_file(file.path());
    for (std::size_t tenths = 0; tenths <= 10; ++tenths)
      EXPECT_NO_THROW(feed(target, bytes.substr(0, bytes.size() * tenths / 10)))
          << file.path() << " at " << tenths << " tenths";
    ++inputs;
  }
  EXPECT_GE(inputs, 15);
}

}  // namespace
}  // namespace tamis::test
