// tamis selftest: every operation of a device, against plain loops on the processor.
#include <fmt/core.h>

#include "command.hpp"
#include "json.hpp"
#include "layout.hpp"
#include "output.hpp"
#include "tamis/error.hpp"
#include "tamis/system.hpp"

namespace tamis::cli {

void selftest_command(const Parser& parse, Console& console) {
  RuntimeOptions runtime;
  bool json = false;
  const Usage usage{.examples = "  tamis selftest\n  tamis selftest --device cuda",
                    .groups = {{"Options", {json_flag(json)}}, group_of(runtime)}};
  if (!parse(usage)) return;
  Grid grid{{"device", "precision", "kernels", "cases", "failed"}};
  std::string lines;
  std::int64_t failed = 0;
  for (const SelfTestResult& result : self_test(runtime)) {
    failed += std::ssize(result.failures);
    grid.push_back({result.device, result.precision, result.kernels, with_commas(result.cases),
                    with_commas(std::ssize(result.failures))});
    if (json) {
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
  print(json ? lines : lines + aligned(grid, 3));
  if (failed > 0)
    throw Error(
        fmt::format("{} failed, so this device's results cannot be trusted", counted(failed, "case")));
}

}  // namespace tamis::cli
