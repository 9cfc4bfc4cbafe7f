// Weights as the operations see them. The memory belongs to the model.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "backend/int8.hpp"
#include "tensor/matrix.hpp"

namespace tamis {

struct Parameter;

// A low-rank branch beside a dense layer: scale * input * down^T * up is added to some of its outputs, before
// the activation. With `up` laid out so, no pass has to transpose anything as wide as the layer.
struct Adapter {
  const Parameter* down = nullptr;  // [rank, in]
  const Parameter* up = nullptr;    // [rank, outputs]
  float scale = 1;
  Index first_output = 0;
};

struct Parameter {
  Matrix value;          // has only its shape if `prepared` stands in for it
  Matrix prepared;       // in the back end's own form: a frozen weight, or off the host any weight or bias
  Matrix gradient;       // absent if frozen
  Int8Weight int8;       // if present, a dense layer is computed with it, unless the pass is recorded
  Matrix prepared_back;  // optional: a frozen weight again, in the form that the backward pass reads
  std::vector<Adapter> adapters;  // of a dense layer's weight, which may be frozen or in int8

  // A vocabulary in training keeps in `value` only the rows that the data uses. No gradient ever reaches the
  // others, so all that AdamW does to them is decay, which one factor can hold.
  Matrix untouched;                 // the whole table as it was loaded
  std::vector<std::int32_t> slots;  // for each of its rows, the row of `value` that replaces it, or -1
  double untouched_scale = 1;

  // Set if a vocabulary's rows are still in the file. It must be given the ids, of which it skips negative
  // ones, before their rows are read from `untouched`, or without that from `value`.
  std::function<void(std::span<const std::int32_t>)> fetch_rows;

  bool trainable() const { return static_cast<bool>(gradient); }
};

inline bool is_trained(const Parameter* parameter) { return parameter != nullptr && parameter->trainable(); }

struct Dense {
  const Parameter* weight = nullptr;
  const Parameter* bias = nullptr;  // optional
  bool precise = false;             // computed in f32, whatever the back end's operands are
  // Its input's rows are a table's, and no token's, so what is fitted or spared by token passes it over.
  bool of_table = false;
};

struct Norm {
  const Parameter* gain = nullptr;
  const Parameter* bias = nullptr;  // optional
  float epsilon = 0;
};

}  // namespace tamis
