// Moves a network's weights from a checkpoint into memory, and back to a file.
#pragma once

#include <algorithm>
#include <span>

#include "formats/safetensors.hpp"
#include "model/network.hpp"

namespace tamis::model {

// The tensor table's name for a checkpoint's tensor, which may have the family's `prefix` or an older
// spelling.
std::string table_name(const std::string& stored_name, std::string_view prefix);

// Finds each tensor and checks its shape, reading no weights. With `new_head`, the head's own tensors are not
// looked for. The checkpoint must outlive the network.
void bind_weights(Network& network, const formats::Checkpoint& checkpoint, bool new_head = false);

// After bind_weights: a dense layer's weight or bias as the checkpoint has it, in f32.
Buffer read_stored(const TensorEntry& entry, Arena& arena);

// A matrix of the checkpoint, where the back end can read it whatever becomes of the file.
Matrix place_stored(Network& network, const formats::Checkpoint& checkpoint, const Matrix& stored);

// Calls visit(first row, rows) for a few megabytes at a time.
template <class Visit>
void for_each_chunk(const Matrix& shape, const Visit& visit) {
  const Index step = ceil_div(Index{1} << 20U, std::max<Index>(shape.cols, 1));
  for (Index first = 0; first < shape.rows; first += step) visit(first, std::min(step, shape.rows - first));
}

struct Trainable {
  Index lowest_level = 0;                  // see Section::level; those below are frozen
  std::span<const std::int32_t> used_ids;  // the vocabulary's rows that training will touch
  RandomKey key;                           // of a new head's weights, and of adapters
  bool adapters_only = false;              // and the head
  bool packs_back = false;  // frozen weights that gradients pass through are packed for that pass too

  bool includes(const TensorEntry& entry) const {
    return entry.section.level >= lowest_level && !entry.section.carried &&
           (!adapters_only || entry.is_adapter() || entry.section.in_head);
  }
  bool packs_back_of(const TensorEntry& entry) const {
    return packs_back && entry.section.level >= lowest_level;
  }
  Index size_of(const TensorEntry& entry) const {
    return entry.role == Role::vocabulary ? static_cast<Index>(used_ids.size()) * entry.cols : entry.size();
  }
};

// After bind_weights. With no `trainable`, all is frozen. A vocabulary that is large, or in training, is
// paged.
void load_weights(Network& network, const formats::Checkpoint& checkpoint, Backend& backend,
                  const Trainable* trainable = nullptr);

// After load_weights: gives each frozen dense layer the f32 values that a backward pass reads.
void keep_float_weights(Network& network);

// After load_weights: throws Error if a forward pass needs a file that has changed. Any thread may call it.
void check_files(const Network& network);

// The name that transformers gives a tensor in the classifier, or else in the plain encoder.
std::string saved_name(const Network& network, const TensorEntry& entry, Index part);

// In f32, under those names, with any adapters merged.
void save_weights(const Network& network, const fs::path& file);

Index count_parameters(const Network& network);

}  // namespace tamis::model
