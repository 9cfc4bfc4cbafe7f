// tamis selftest: every operation of a device, against plain loops on the processor.
#include <fmt/core.h>

#include <memory>

#include "console.hpp"
#include "flags.hpp"
#include "json.hpp"
#include "layout.hpp"
#include "output.hpp"
#include "tamis/error.hpp"
#include "tamis/system.hpp"

namespace tamis::cli {
namespace {

struct SelfTestSettings {
  RuntimeOptions runtime;
  bool json = false;
};

void run_selftest(const SelfTestSettings& settings, Console& console) {
  Grid grid{{"device", "precision", "kernels", "cases", "failed"}};
  std::string lines;
  std::int64_t failed = 0;
  for (const SelfTestResult& result : self_test(settings.runtime)) {
    failed += std::ssize(result.failures);
    grid.push_back({result.device, result.precision, result.kernels, with_commas(result.cases),
                    with_commas(std::ssize(result.failures))});
    if (settings.json) {
      lines += json_line({{"device", result.device},
                          {"precision", result.precision},
                          {"kernels", result.kernels},
                          {"cases", result.cases},
                          {"failures", result.failures}});
      continue;
    }
    for (const std::string& failure : result.failures)
      lines += fmt::format("{}: {}\n", result.precision, failure);
  }
  console.settle();
  print(settings.json ? lines : lines + aligned(grid, 3));
  if (failed > 0)
    throw Error(
        fmt::format("{} failed, so this device's results cannot be trusted", counted(failed, "case")));
}

}  // namespace

Command selftest_command() {
  const auto settings = std::make_shared<SelfTestSettings>();
  return {.name = "selftest",
          .summary = "Check every kernel of the processor or the GPU",
          .examples = "  tamis selftest\n  tamis selftest --device cuda",
          .groups = {{"Options", {json_flag(settings->json)}}, group_of(settings->runtime)},
          .run = [settings](Console& console) { run_selftest(*settings, console); }};
}

}  // namespace tamis::cli
