// Adapters in training: which dense layers get one, and their files in peft's layout.
#pragma once

#include "model/network.hpp"
#include "model/source.hpp"

namespace tamis::model {

struct Lora {
  Index rank = 0;
  double alpha = 0;
  // The ends of modules' names, as peft takes them, or "all". Empty: the queries and the values.
  std::vector<std::string> targets;
  Index lowest_level = 0;  // see Section::level
};

// Before the weights are bound. Refuses a target that names no dense layer.
void add_adapters(Network& network, const Lora& lora);

// Refuses a base that an adapter's file could not name, since no folder holds it as it is.
void require_adaptable(const Source& base);

// The adapters and the head, as peft saves them, with all of a model's files but the frozen weights.
void save_adapter(const Network& network, const Lora& lora, const Source& base, const Settings& settings,
                  const fs::path& folder);

}  // namespace tamis::model
