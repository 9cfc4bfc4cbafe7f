// peft's adapter_config.json, as far as it bears on a trained LoRA adapter's answers.
#pragma once

#include <functional>
#include <string>

#include "base/json.hpp"

namespace tamis::model {

struct AdapterConfig {
  std::string base;  // a folder or a Hub name; may be empty
  std::string revision;
  std::string task;         // peft's task_type; may be empty
  bool decomposed = false;  // DoRA
  // The factor of a module's low-rank product.
  std::function<float(const std::string& module, std::int64_t rank)> scale;
  // Of all that is not about where the base lies.
  std::string checksum;
};

// Refuses, by name, any option that is set and not implemented.
AdapterConfig read_adapter_config(const fs::path& folder);

}  // namespace tamis::model
