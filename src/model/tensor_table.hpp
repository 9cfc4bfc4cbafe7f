// The list of a model's tensors. It drives loading, saving, freezing and weight decay.
#pragma once

#include <deque>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "autograd/parameter.hpp"

namespace tamis::formats {
class Checkpoint;
}

namespace tamis::model {

enum class Role {
  weight,      // a dense layer's
  table,       // looked up by row
  vocabulary,  // a table of which training touches few rows
  bias,
  gain,
  adapter_down,
  adapter_up,  // the transpose of peft's lora_B
};

// Where in the model the next tensors belong.
struct Section {
  Index level = 0;         // 0 for the embeddings, n for the nth layer, and above those for the head
  bool in_encoder = true;  // stored under the family's prefix, if the checkpoint uses one
  bool in_head = false;    // computed in f32; for training it may start at random
  bool carried = false;    // never computed with, but saved again if the checkpoint has it
  bool scaffold = false;   // serves training alone: it starts at random, and is not saved with the model
  bool pretrained =
      false;  // a part of a head, outside the encoder, that a new head takes from the checkpoint
};

struct TensorEntry {
  // As transformers names them, without the prefix. Several are stacked by rows, so that one matmul serves
  // them.
  std::vector<std::string> names;
  Role role = Role::weight;
  Index rows = 0;  // of each part; a bias or a gain has one
  Index cols = 0;
  Section section;

  std::vector<Matrix> stored;                       // the parts in the checkpoint; empty if it has none
  bool stored_in_int8 = false;                      // the checkpoint has an Int8Weight in its place
  const formats::Checkpoint* checkpoint = nullptr;  // through which those are read
  Parameter parameter;

  bool is_vector() const { return role == Role::bias || role == Role::gain; }
  bool is_adapter() const { return role == Role::adapter_down || role == Role::adapter_up; }
  Index parts() const { return static_cast<Index>(names.size()); }
  Index size() const { return parts() * rows * cols; }
  std::vector<std::int64_t> part_shape() const {
    return is_vector() ? std::vector{cols} : std::vector{rows, cols};
  }

  // The share of `whole`, which has the parameter's shape, that one name stands for.
  Matrix part_of(const Matrix& whole, Index part) const {
    return is_vector() ? whole.col_range(part * cols, cols) : whole.row_range(part * rows, rows);
  }
};

// A dense layer of the encoder: the unit that is quantized.
struct DenseEntries {
  std::string name;  // its parts' names, with "+" between them
  TensorEntry* weight;
  TensorEntry* bias;  // with none, an empty one outside the table, since the int8 form implies one
};

class TensorTable {
 public:
  void enter(const Section& section) { section_ = section; }

  const Parameter* table(const std::string& name, Role role, Index rows, Index cols);
  Dense dense(const std::vector<std::string>& names, Index outputs, Index inputs, bool biased = true);
  Norm norm(const std::string& name, Index width, float epsilon, bool biased = true);
  // For a tensor that published checkpoints hold and transformers passes over too.
  void ignore(std::string name) { ignored_.insert(std::move(name)); }
  bool ignores(const std::string& name) const { return ignored_.contains(name); }

  std::deque<TensorEntry>& entries() { return entries_; }
  const std::deque<TensorEntry>& entries() const { return entries_; }
  const std::vector<DenseEntries>& dense_layers() const { return dense_layers_; }

 private:
  TensorEntry& add(std::vector<std::string> names, const char* suffix, Role role, Index rows, Index cols);

  Section section_;
  std::deque<TensorEntry> entries_;
  std::deque<TensorEntry> absent_biases_;
  std::vector<DenseEntries> dense_layers_;
  std::set<std::string> ignored_;
};

}  // namespace tamis::model
