// Looks tokens up in tables, of which a vocabulary in training keeps only some rows.
#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "autograd/functions.hpp"
#include "autograd/tracer.hpp"

namespace tamis::nn {
namespace {

// Row numbers that last until the backward pass.
class Indices {
 public:
  Indices(Tape& tape, Index count) : memory_(tape.host_arena().allocate(DType::f32, 1, count)) {}

  std::span<std::int32_t> values() const {
    return {reinterpret_cast<std::int32_t*>(memory_.data), static_cast<std::size_t>(memory_.cols)};
  }

 private:
  Buffer memory_;
};

Indices rows_to_look_up(Tape& tape, const PackedBatch& batch, const Lookup& lookup) {
  const Sequences tokens = batch.tokens();
  Indices rows(tape, tokens.rows());
  if (lookup.by != Lookup::By::position) {
    std::ranges::copy(lookup.by == Lookup::By::id ? batch.ids() : batch.type_ids(), rows.values().begin());
    return rows;
  }
  for (Index sequence = 0; sequence < tokens.count(); ++sequence) {
    std::int32_t next = lookup.padding_row + 1;
    for (Index row = tokens.offsets[sequence]; row < tokens.offsets[sequence + 1]; ++row)
      rows.values()[row] = batch.ids()[row] == lookup.padding_row ? lookup.padding_row : next++;
  }
  return rows;
}

// Adds one table's rows to `sum`, or starts it.
Tensor add_lookup(Tape& tape, const Tensor& sum, const Lookup& lookup, const Indices& rows) {
  const Parameter& table = *lookup.table;
  const Index count = std::ssize(rows.values());
  Tensor output{sum.value ? sum.value : tape.arena().allocate(DType::f32, count, table.value.cols)};
  bool started = static_cast<bool>(sum.value);
  std::int32_t padding_row = lookup.padding_row;
  if (table.untouched) {
    const Indices others(tape, count);
    for (Index i = 0; i < count; ++i) {
      const std::int32_t wanted = rows.values()[i];
      rows.values()[i] = table.slots[wanted];
      others.values()[i] = rows.values()[i] < 0 ? wanted : -1;
    }
    if (padding_row >= 0) padding_row = table.slots[padding_row];
    if (table.fetch_rows) table.fetch_rows(others.values());
    tape.backend().gather({table.untouched, others.values(), static_cast<float>(table.untouched_scale),
                           output.value, std::exchange(started, true)});
  } else if (table.fetch_rows) {
    table.fetch_rows(rows.values());
  }
  tape.backend().gather(
      {.table = table.value, .indices = rows.values(), .output = output.value, .accumulate = started});

  const int sum_slot = tape.read(sum);
  if (!tape.wants({sum_slot}, {&table})) return output;
  const auto step_back = [&tape, &table, rows, padding_row, sum_slot](const Buffer& gradient) {
    if (table.trainable()) {
      if (!tape.accumulating()) tape.backend().zero(table.gradient);
      tape.backend().scatter_add({gradient, rows.values(), table.gradient, padding_row});
    }
    tape.add_gradient(sum_slot, gradient);
  };
  tape.record(output, step_back, {&table});
  return output;
}

}  // namespace

Tensor embed(Tape& tape, const PackedBatch& batch, std::initializer_list<Lookup> lookups) {
  if (tape.tracer != nullptr) return tape.tracer->embed(lookups);
  Tensor sum = tape.word_vectors ? tape.word_vectors(*lookups.begin()->table) : Tensor();
  for (const Lookup& lookup : std::span(lookups).subspan(sum.value ? 1 : 0)) {
    if (lookup.table != nullptr) sum = add_lookup(tape, sum, lookup, rows_to_look_up(tape, batch, lookup));
  }
  return sum;
}

Tensor table_rows(Tape& tape, const Parameter& table, Index first, Index count) {
  if (tape.tracer != nullptr) return tape.tracer->table_rows(table, first, count);
  const Indices rows(tape, count);
  std::iota(rows.values().begin(), rows.values().end(), first);
  return add_lookup(tape, {}, {&table, Lookup::By::id}, rows);
}

}  // namespace tamis::nn
