// Finds a model in any of the layouts that Tamis reads, and brings it to transformers' names and settings.
#pragma once

#include <memory>

#include "base/json.hpp"
#include "formats/torch_file.hpp"
#include "hub/resolve.hpp"

namespace tamis::model {

struct Location {
  hub::Resolved found;
  fs::path file;  // of weights, if the name was that and not a folder's
  // If the folder is an adapter's, and the weights that it applies to lie elsewhere.
  std::shared_ptr<const Location> base;

  fs::path tokenizer_folder() const;
};

// The name is a folder, a Hub name, a file of torch.save, or a TensorFlow checkpoint's index or prefix. For
// the tokenizer of an adapter that has none, it gives the base.
Location locate(const hub::Request& request);

struct StoredModel {
  std::shared_ptr<const Json> config;
  std::string config_where;  // for messages
  formats::Checkpoint checkpoint;
};

// `head` chooses among a fairseq model's classification heads; an empty name is none of them.
StoredModel read_stored_model(const Location& location, const std::optional<std::string>& head,
                              Observer& observer);

// A tensor's name without the parts that torch.compile, FSDP, peft and the like put into it.
std::string without_wrappers(const std::string& name);

// fairseq's RoBERTa and XLM-R checkpoints, under every generation of their names.
bool is_fairseq(const formats::Pickled& saved);

StoredModel read_fairseq(formats::TorchFile& file, const fs::path& folder,
                         const std::optional<std::string>& head, Observer& observer);

// TensorFlow checkpoints with Google's BERT names, or keras_roberta's.
StoredModel read_tensorflow(const fs::path& index, const fs::path& folder, Observer& observer);

// bert_config.json or else config.json, with its path. Its model_type is inferred if it has none.
std::pair<Json, std::string> read_older_config(const fs::path& folder, Observer& observer);

// Optimiser slots and counters.
bool is_tensorflow_training_state(const std::string& name);

}  // namespace tamis::model
