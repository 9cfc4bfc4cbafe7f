// The conformance suite, on the user's own device.
#include <utility>

#include "api/runtime.hpp"
#include "backend/conformance/suite.hpp"
#include "tamis/system.hpp"

namespace tamis {

std::vector<SelfTestResult> self_test(const RuntimeOptions& options) {
  Runtime host({.device = Device::cpu, .threads = options.threads});
  std::vector<SelfTestResult> results;
  for (const std::unique_ptr<Backend>& backend : every_form(options, host.pool)) {
    SelfTestResult result{.device = std::string(backend->traits().device),
                          .precision = backend->precision_name(),
                          .kernels = backend->description()};
    for (const conformance::Group& group : conformance::groups()) {
      if (!group.applies_to(*backend)) continue;
      const conformance::Outcome outcome = run_group(group, std::vector{backend.get()});
      result.cases += outcome.cases;
      for (const std::string& failure : outcome.failures)
        result.failures.push_back(std::string(group.name) + ", " + failure);
    }
    results.push_back(std::move(result));
  }
  return results;
}

}  // namespace tamis
