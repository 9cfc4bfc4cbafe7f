// The "training" object of tamis.json: which run made a model, and whether that run came to its end.
#pragma once

#include <optional>
#include <string>

#include "tensor/matrix.hpp"

namespace tamis::training {

struct Record {
  std::string run;  // from describe_run
  Index best_step = 0;
  bool finished = false;
};

std::string write_record(const Record& record);

// Unset if `json` is empty or names no run. `where` names its file in messages.
std::optional<Record> read_record(const std::string& json, const std::string& where);

}  // namespace tamis::training
