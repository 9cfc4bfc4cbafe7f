#include "model/weights.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <set>

#include "backend/transfer.hpp"
#include "base/errors.hpp"
#include "model/adapter_merge.hpp"
#include "model/int8_weights.hpp"
#include "model/paged_table.hpp"

namespace tamis::model {
namespace {

// A checkpoint's tensors by the names in the tensor table, whichever spelling the file has.
class StoredNames {
 public:
  StoredNames(const formats::Checkpoint& checkpoint, std::string_view prefix)
      : where_(checkpoint.path().string()) {
    for (const auto& [stored_name, tensor] : checkpoint.tensors()) {
      const std::string name = table_name(stored_name, prefix);
      if (!unclaimed_.emplace(name, &tensor).second)
        refuse("{}: holds {} under two names", where_, in_quotes(name));
    }
  }

  bool has(const std::string& name) const { return unclaimed_.contains(name); }

  Matrix claim(const std::string& name, const TensorEntry& entry) {
    const auto found = unclaimed_.extract(name);
    if (!found) refuse("{}: the tensor {} is missing; the file does not match config.json", where_, name);
    const formats::StoredTensor& tensor = *found.mapped();
    if (!tensor.dtype || tensor.dtype == DType::i8)
      refuse("{}: {} holds {} values, not floating-point ones", where_, name, tensor.dtype_name);
    if (tensor.shape != entry.part_shape()) {
      refuse("{}: {} has the shape [{}], but config.json implies [{}]", where_, name,
             fmt::to_string(fmt::join(tensor.shape, ", ")),
             fmt::to_string(fmt::join(entry.part_shape(), ", ")));
    }
    return Matrix::over(tensor.bytes.data(), *tensor.dtype, entry.rows, entry.cols);
  }

  // Other heads may be left over, but an unused part of the encoder would make every answer wrong.
  void refuse_leftovers(const TensorTable& tensors) const {
    const auto root = [](const std::string& name) { return name.substr(0, name.find('.')); };
    std::set<std::string> roots;
    for (const TensorEntry& entry : tensors.entries()) {
      if (!entry.section.in_head && !entry.section.carried) roots.insert(root(entry.names[0]));
    }
    for (const auto& [name, tensor] : unclaimed_) {
      if (roots.contains(root(name)) && !name.ends_with("_ids") && !tensors.ignores(name)) {
        refuse("{}: the tensor {} has no place in the model that config.json describes", where_,
               in_quotes(name));
      }
    }
  }

 private:
  std::string where_;
  std::map<std::string, const formats::StoredTensor*> unclaimed_;
};

void read_parts(const TensorEntry& entry, const Matrix& target) {
  for (Index part = 0; part < entry.parts(); ++part)
    entry.checkpoint->read_floats(entry.stored[part], entry.part_of(target, part).floats());
}

// A device gets the whole table. So does the host, if it takes at most `most_bytes`.
Matrix load_table(Network& network, TensorEntry& entry, std::size_t most_bytes) {
  const formats::Bytes bytes = formats::bytes_of(entry.stored[0]);
  if (entry.role == Role::vocabulary && network.backend().on_host() && bytes.size() > most_bytes &&
      !entry.checkpoint->is_held(bytes))
    return page_table(entry);
  return place_stored(network, *entry.checkpoint, entry.stored[0]);
}

void load_frozen(Network& network, TensorEntry& entry, Arena& staging, std::size_t largest_table,
                 bool packs_back) {
  Parameter& parameter = entry.parameter;
  Backend& backend = network.backend();
  if (entry.role == Role::table || entry.role == Role::vocabulary) {
    parameter.value = load_table(network, entry, largest_table);
    return;
  }
  const auto read = [&](const Matrix& target) { read_parts(entry, target); };
  if (entry.role == Role::weight) {
    const Buffer whole = staging.allocate(DType::f32, parameter.value.rows, parameter.value.cols);
    fill_from_host(backend, whole, read);
    const DType operand = entry.section.in_head ? DType::f32 : backend.precision();
    parameter.prepared = network.keep(backend.prepare(whole, operand, network.memory()));
    if (packs_back)
      parameter.prepared_back = network.keep(backend.prepare_back(whole, operand, network.memory()));
    if (parameter.prepared) return;
  }
  parameter.value = network.allocate(DType::f32, parameter.value.rows, parameter.value.cols);
  fill_from_host(backend, parameter.value, read);
  network.add_operand_copy(entry);
}

void load_used_rows(Network& network, TensorEntry& entry, std::span<const std::int32_t> ids) {
  Parameter& parameter = entry.parameter;
  const Matrix& table = entry.stored[0];
  parameter.untouched = load_table(network, entry, 0);
  parameter.slots.assign(entry.rows, -1);
  parameter.value = network.allocate(DType::f32, static_cast<Index>(ids.size()), entry.cols);
  fill_from_host(network.backend(), parameter.value, [&](const Matrix& rows) {
    for (std::int32_t slot = 0; const std::int32_t id : ids) {
      entry.checkpoint->read_floats(table.row_range(id, 1), rows.floats(slot));
      parameter.slots[id] = slot++;
    }
  });
}

void draw_values(const Network& network, const TensorEntry& entry, RandomKey key, const Matrix& target) {
  // As peft starts an adapter: with no effect, and with nn.Linear's bounds on the way down.
  if (entry.role == Role::adapter_down) {
    const double bound = 1 / std::sqrt(static_cast<double>(entry.cols));
    for (Index i = 0; i < entry.size(); ++i)
      target.floats()[i] = static_cast<float>(bound * (2 * key.fork(i).uniform() - 1));
    return;
  }
  const double deviation = entry.is_vector() || entry.is_adapter() ? 0 : network.config().initial_deviation;
  const float constant = entry.role == Role::gain ? 1 : 0;
  for (Index i = 0; i < entry.size(); ++i)
    target.floats()[i] = deviation == 0 ? constant : static_cast<float>(deviation * key.fork(i).normal());
}

void load_trainable(Network& network, TensorEntry& entry, const Trainable& trainable) {
  Parameter& parameter = entry.parameter;
  if (entry.role == Role::vocabulary) {
    load_used_rows(network, entry, trainable.used_ids);
  } else {
    parameter.value = network.allocate(DType::f32, parameter.value.rows, parameter.value.cols);
    fill_from_host(network.backend(), parameter.value, [&](const Matrix& target) {
      if (entry.stored.empty())
        return draw_values(network, entry, trainable.key.fork(entry.names[0]), target);
      read_parts(entry, target);
    });
    network.add_operand_copy(entry);
  }
  parameter.gradient = network.allocate(DType::f32, parameter.value.rows, parameter.value.cols);
}

// Fills `values` with the rows from `first` on, as they are now.
void current_rows(const TensorEntry& entry, const Matrix& trained, Index part, Index first,
                  const Matrix& values) {
  const Parameter& parameter = entry.parameter;
  const bool sparse = static_cast<bool>(parameter.untouched);
  if (sparse || !parameter.trainable())
    entry.checkpoint->read_floats(entry.stored[part].row_range(first, values.rows), values.floats());
  for (Index row = 0; row < values.rows && parameter.trainable(); ++row) {
    const std::span target(values.floats(row), values.cols);
    if (!sparse) {
      std::copy_n(entry.part_of(trained, part).floats(first + row), values.cols, target.begin());
    } else if (const Index slot = parameter.slots[first + row]; slot >= 0) {
      std::copy_n(trained.floats(slot), values.cols, target.begin());
    } else {
      for (float& value : target) value *= static_cast<float>(parameter.untouched_scale);
    }
  }
}

void merge_adapters(const Network& network, const TensorEntry& entry, Index part, Index first,
                    const Matrix& values) {
  for (const Adapter& adapter : entry.parameter.adapters) {
    if (adapter.first_output != part * entry.rows) continue;
    add_low_rank(values, Fetched(network.backend(), adapter.up->value).col_range(first, values.rows),
                 Fetched(network.backend(), adapter.down->value), adapter.scale);
  }
}

bool has_values(const TensorEntry& entry) {
  return !entry.section.scaffold && (!entry.section.carried || !entry.stored.empty());
}

}  // namespace

std::string table_name(const std::string& stored_name, std::string_view prefix) {
  std::string name = stored_name.substr(stored_name.starts_with(prefix) ? prefix.size() : 0);
  if (name.ends_with(".gamma")) name.replace(name.rfind('.'), std::string::npos, ".weight");
  if (name.ends_with(".beta")) name.replace(name.rfind('.'), std::string::npos, ".bias");
  return name;
}

Buffer read_stored(const TensorEntry& entry, Arena& arena) {
  Buffer whole = arena.allocate(DType::f32, entry.parameter.value.rows, entry.parameter.value.cols);
  read_parts(entry, whole);
  return whole;
}

Matrix place_stored(Network& network, const formats::Checkpoint& checkpoint, const Matrix& stored) {
  if (checkpoint.is_held(formats::bytes_of(stored))) return network.placed(stored);
  const Matrix placed = network.allocate(stored.dtype, stored.rows, stored.cols);
  for_each_chunk(stored, [&](Index first, Index rows) {
    fill_from_host(network.backend(), placed.row_range(first, rows), [&](const Matrix& target) {
      checkpoint.read(formats::bytes_of(stored.row_range(first, rows)), target.data);
    });
  });
  return placed;
}

void bind_weights(Network& network, const formats::Checkpoint& checkpoint, bool new_head) {
  if (checkpoint.is_int8()) bind_int8_weights(network, checkpoint);
  StoredNames names(checkpoint, network.family().tensor_prefix);
  for (TensorEntry& entry : network.tensors().entries()) {
    entry.checkpoint = &checkpoint;
    if (entry.stored_in_int8 || entry.section.scaffold) continue;
    const Section& section = entry.section;
    // BERT's pooler is pretrained, and so belongs in a new head if the checkpoint has one.
    const bool optional = section.carried || (new_head && section.in_head);
    if (optional && (!(section.in_encoder || section.pretrained) || !names.has(entry.names[0]))) continue;
    for (const std::string& name : entry.names) entry.stored.push_back(names.claim(name, entry));
  }
  names.refuse_leftovers(network.tensors());
}

void load_weights(Network& network, const formats::Checkpoint& checkpoint, Backend& backend,
                  const Trainable* trainable) {
  // Training reads its base again whenever it saves, so holding the table would gain nothing.
  const std::size_t largest_table = trainable != nullptr ? 0 : formats::kLargestHeldTable;
  network.run_on(backend);
  place_int8_weights(network, checkpoint);
  Arena staging(backend.memory());
  for (TensorEntry& entry : network.tensors().entries()) {
    if (entry.section.carried || entry.stored_in_int8) continue;
    if (trainable != nullptr && trainable->includes(entry)) {
      load_trainable(network, entry, *trainable);
    } else {
      load_frozen(network, entry, staging, largest_table,
                  trainable != nullptr && trainable->packs_back_of(entry));
    }
  }
  backend.finish();
}

void check_files(const Network& network) {
  for (const TensorEntry& entry : network.tensors().entries()) {
    if (entry.parameter.fetch_rows) entry.checkpoint->require_unchanged();
  }
}

void keep_float_weights(Network& network) {
  for (const DenseEntries& layer : network.tensors().dense_layers()) {
    if (layer.weight->stored_in_int8 && !layer.weight->parameter.value) dequantize(network, layer);
  }
  if (network.backend().traits().operand_copies) return;
  for (TensorEntry& entry : network.tensors().entries()) {
    if (entry.role != Role::weight || entry.section.carried || entry.parameter.value) continue;
    entry.parameter.value = network.keep(read_stored(entry, network.memory()));
  }
}

std::string saved_name(const Network& network, const TensorEntry& entry, Index part) {
  const bool prefixed = network.head() == Head::standard && entry.section.in_encoder;
  return fmt::format("{}{}", prefixed ? network.family().tensor_prefix : "", entry.names[part]);
}

void save_weights(const Network& network, const fs::path& file) {
  std::vector<formats::TensorSpec> specs;
  for (const TensorEntry& entry : network.tensors().entries()) {
    for (Index part = 0; part < entry.parts() && has_values(entry); ++part) {
      specs.push_back({saved_name(network, entry, part), DType::f32, entry.part_shape()});
    }
  }
  // transformers' classifier class would give this folder a random head. With a tensor of that head's name
  // and another shape, it refuses the folder instead.
  if (network.head() == Head::mean_norm)
    specs.push_back({fmt::format("{}.weight", network.family().standard_head.output), DType::f32, {0, 0}});
  formats::SafetensorsWriter writer(file, specs);
  std::vector<float> chunk;
  for (const TensorEntry& entry : network.tensors().entries()) {
    std::optional<Fetched> fetched;
    const Matrix trained =
        entry.parameter.trainable() ? fetched.emplace(network.backend(), entry.parameter.value) : Matrix();
    for (Index part = 0; part < entry.parts() && has_values(entry); ++part) {
      for_each_chunk({.rows = entry.rows, .cols = entry.cols}, [&](Index first, Index rows) {
        chunk.resize(rows * entry.cols);
        const Matrix values = Matrix::over(chunk.data(), DType::f32, rows, entry.cols);
        current_rows(entry, trained, part, first, values);
        merge_adapters(network, entry, part, first, values);
        writer.write(std::as_bytes(std::span(chunk)));
      });
    }
  }
  writer.commit();
}

Index count_parameters(const Network& network) {
  Index total = 0;
  for (const TensorEntry& entry : network.tensors().entries()) total += has_values(entry) ? entry.size() : 0;
  return total;
}

}  // namespace tamis::model
