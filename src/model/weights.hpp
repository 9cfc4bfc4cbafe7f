// Moves a network's weights from a checkpoint into memory, and back to a file.
#pragma once

#include <span>

#include "formats/safetensors.hpp"
#include "model/network.hpp"

namespace tamis::model {

// Finds each tensor and checks its shape, reading no weights. With `new_head`, the head's own tensors are not
// looked for. The checkpoint must outlive the network.
void bind_weights(Network& network, const formats::Checkpoint& checkpoint, bool new_head = false);

// After bind_weights: a dense layer's weight or bias as the checkpoint has it, in f32.
Buffer read_stored(const TensorEntry& entry, Arena& arena);

struct Trainable {
  Index lowest_level = 0;                  // see Section::level; those below are frozen
  std::span<const std::int32_t> used_ids;  // the vocabulary's rows that training will touch
  RandomKey key;                           // of a new head's weights

  bool includes(const TensorEntry& entry) const {
    return entry.section.level >= lowest_level && !entry.section.carried;
  }
  Index size_of(const TensorEntry& entry) const {
    return entry.role == Role::vocabulary ? static_cast<Index>(used_ids.size()) * entry.cols : entry.size();
  }
};

// After bind_weights. With no `trainable`, all is frozen. Frozen tables stay in the mapped file.
void load_weights(Network& network, const formats::Checkpoint& checkpoint, Backend& backend,
                  const Trainable* trainable = nullptr);

// After load_weights: gives each frozen dense layer the f32 values that a backward pass reads.
void keep_float_weights(Network& network, const formats::Checkpoint& checkpoint);

// The name that transformers gives a tensor in the classifier, or else in the plain encoder.
std::string saved_name(const Network& network, const TensorEntry& entry, Index part);

// In f32, under those names.
void save_weights(const Network& network, const formats::Checkpoint& checkpoint, const fs::path& file);

Index count_parameters(const Network& network);

}  // namespace tamis::model
