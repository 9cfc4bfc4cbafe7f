// Finds a model in any of the layouts that Tamis reads, and brings it to transformers' names and settings.
#pragma once

#include <memory>

#include "base/json.hpp"
#include "formats/checkpoint.hpp"
#include "hub/resolve.hpp"

namespace tamis::model {

struct Location {
  hub::Resolved found;
  fs::path file;  // of weights, if the name was that and not a folder's
};

// The name is a folder, a Hub name, a file of torch.save, or a TensorFlow checkpoint's index or prefix.
Location locate(const hub::Request& request);

struct StoredModel {
  std::shared_ptr<const Json> config;
  std::string config_where;  // for messages
  formats::Checkpoint checkpoint;
};

// `head` chooses among a fairseq model's classification heads; an empty name is none of them.
StoredModel read_stored_model(const Location& location, const std::optional<std::string>& head,
                              Observer& observer);

}  // namespace tamis::model
