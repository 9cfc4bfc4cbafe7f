// What the server's two batchers do with a batch: predict, or explain.
#pragma once

#include "server/batcher.hpp"
#include "server/metrics.hpp"

namespace tamis::server {

Work predicting(const Model& model, Meters& meters);

// Takes one job's texts at a time. A model serves one caller at a time, and an explanation can take a
// minute. So this loads a copy of `served` when it is first called, and runs it at a lower priority.
Work explaining(const Model& served, const std::string& name, LoadOptions options);

}  // namespace tamis::server
