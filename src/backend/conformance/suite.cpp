#include "backend/conformance/suite.hpp"

#include "backend/conformance/cases.hpp"
#include "backend/reference/reference_backend.hpp"
#include "tamis/error.hpp"

namespace tamis::conformance {
namespace {

constexpr std::array<Group, 19> kGroups = {
    {{"linear", check_linear},
     {"linear_backward", check_linear_backward},
     {"int8_linear", check_int8_linear},
     {"fast_matmuls", check_fast_matmuls},
     {.name = "int16_matmuls", .run = check_int16_matmuls, .int16_only = true},
     {"outliers", check_outliers},
     {"add_norm", check_add_norm},
     {"attention", check_attention},
     {"windows_and_rotation", check_windows_and_rotation},
     {"relative_positions", check_relative_positions},
     {"gather_and_scatter", check_gather_and_scatter},
     {"pool", check_pool},
     {"elementwise", check_elementwise},
     {"optimiser_step", check_optimiser_step},
     {"usual_heads", check_usual_heads, true},
     {"prepared_weights", check_prepared_weights, true},
     {"stored_tables", check_stored_tables, true},
     {"many_tensors", check_many_tensors, true},
     {"repeated_work", check_repeated_work, true}}};

std::string fault_in(Backend& subject, Guard guard, const Suite::Case& run, const Operands& expected) {
  try {
    Operands actual(subject, guard);
    run(subject, actual);
    return actual.differences(expected);
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

void Suite::check(const std::string& name, const Case& run) {
  const std::unique_ptr<Backend> reference = make_reference_backend();
  Operands expected(*reference);
  run(*reference, expected);
  for (Backend* subject : subjects) {
    for (const Guard guard : {Guard::ragged, Guard::aligned}) {
      if (guard == Guard::aligned && subject->on_host()) continue;
      // cuBLASLt need not multiply such rows, and no model has them, so they must not cost a user the GPU.
      if (guard == Guard::ragged && quick && type == DType::bf16 && !subject->on_host()) continue;
      ++outcome.cases;
      const std::string fault = fault_in(*subject, guard, run, expected);
      if (fault.empty()) continue;
      outcome.failures.push_back(joined(name, guard == Guard::aligned ? ", aligned: " : ": ", fault, " (",
                                        subject->description(), ")"));
    }
  }
}

std::span<const Group> groups() { return kGroups; }

Outcome run_group(const Group& group, std::span<Backend* const> subjects, bool quick) {
  Suite suite{subjects.front()->operand_type(), quick, subjects};
  group.run(suite);
  return suite.outcome;
}

std::string first_quick_failure(Backend& subject) {
  for (const Group& group : groups()) {
    if (!group.applies_to(subject)) continue;
    const Outcome outcome = run_group(group, std::array{&subject}, /*quick=*/true);
    if (!outcome.failures.empty()) return joined(group.name, ", ", outcome.failures.front());
  }
  return "";
}

}  // namespace tamis::conformance
