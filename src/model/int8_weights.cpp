#include "model/int8_weights.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "backend/transfer.hpp"
#include "base/errors.hpp"
#include "model/weights.hpp"

namespace tamis::model {
namespace {

constexpr std::string_view kInt8Version = "1";

// One of the tensors that stand for a dense layer.
struct Int8Field {
  Matrix Int8Weight::*member;
  formats::TensorSpec spec;

  Matrix over(const void* data) const {
    return Matrix::over(data, spec.dtype, spec.shape.size() > 1 ? spec.shape.front() : 1, spec.shape.back());
  }
};

std::array<Int8Field, 6> fields_of(const DenseEntries& layer) {
  const Index outputs = layer.weight->parameter.value.rows;
  const Index inputs = layer.weight->parameter.value.cols;
  const auto name = [&](std::string_view field) { return fmt::format("int8/{}/{}", layer.name, field); };
  return {{{&Int8Weight::values,
            {name("values"), DType::i8, {Int8Weight::panels(outputs), Int8Weight::panel_bytes(inputs)}}},
           {&Int8Weight::scales, {name("scales"), DType::f32, {outputs}}},
           {&Int8Weight::sums, {name("sums"), DType::f32, {outputs}}},
           {&Int8Weight::bias, {name("bias"), DType::f32, {outputs}}},
           {&Int8Weight::input_shift, {name("input_shift"), DType::f32, {inputs}}},
           {&Int8Weight::input_scale, {name("input_scale"), DType::f32, {inputs}}}}};
}

struct OutgoingTensor {
  formats::TensorSpec spec;
  Matrix values;  // of the spec's type, or of any if that is f32
};

std::vector<OutgoingTensor> outgoing_tensors(const Network& network) {
  std::vector<OutgoingTensor> all;
  std::set<const TensorEntry*> replaced;
  for (const DenseEntries& layer : network.tensors().dense_layers()) {
    const Int8Weight& int8 = layer.weight->parameter.int8;
    if (!int8) continue;
    replaced.insert({layer.weight, layer.bias});
    for (const Int8Field& field : fields_of(layer)) all.push_back({field.spec, int8.*field.member});
  }
  for (const TensorEntry& entry : network.tensors().entries()) {
    if (entry.section.carried || replaced.contains(&entry)) continue;
    const bool narrow = entry.role == Role::vocabulary && entry.parameter.value.dtype == DType::bf16;
    for (Index part = 0; part < entry.parts(); ++part) {
      all.push_back({{entry.names[part], narrow ? DType::bf16 : DType::f32, entry.part_shape()},
                     narrow && !entry.parameter.fetch_rows ? entry.parameter.value : entry.stored[part]});
    }
  }
  // The format allows no gaps, and this order leaves every tensor aligned.
  const auto rank = [](const OutgoingTensor& tensor) {
    return tensor.spec.dtype == DType::i8 ? 0 : tensor.spec.dtype == DType::f32 ? 1 : 2;
  };
  std::ranges::stable_sort(all, {}, rank);
  return all;
}

}  // namespace

Int8Weight allocate_int8(Network& network, const DenseEntries& layer) {
  Int8Weight int8;
  for (const Int8Field& field : fields_of(layer)) {
    const Matrix shape = field.over(nullptr);
    int8.*field.member = network.allocate(shape.dtype, shape.rows, shape.cols);
  }
  return int8;
}

void bind_int8_weights(Network& network, const formats::Checkpoint& checkpoint) {
  checkpoint.require_version(kInt8Version);
  for (const DenseEntries& layer : network.tensors().dense_layers()) {
    if (checkpoint.find(layer.weight->names[0]) != nullptr) continue;
    for (const Int8Field& field : fields_of(layer)) {
      const formats::StoredTensor* stored = checkpoint.find(field.spec.name);
      if (stored == nullptr || stored->dtype != field.spec.dtype || stored->shape != field.spec.shape) {
        refuse("{}: the tensor {} is missing or has another shape; the file does not match config.json",
               checkpoint.path().string(), field.spec.name);
      }
      layer.weight->parameter.int8.*field.member = field.over(stored->bytes.data());
    }
    layer.weight->stored_in_int8 = layer.bias->stored_in_int8 = true;
  }
}

void place_int8_weights(Network& network, const formats::Checkpoint& checkpoint) {
  for (const DenseEntries& layer : network.tensors().dense_layers()) {
    Int8Weight& int8 = layer.weight->parameter.int8;
    if (!int8) continue;
    for (const Int8Field& field : fields_of(layer))
      int8.*field.member = place_stored(network, checkpoint, int8.*field.member);
  }
}

void dequantize(Network& network, const DenseEntries& layer) {
  Backend& backend = network.backend();
  Int8Weight int8 = layer.weight->parameter.int8;
  std::vector<Fetched> fields;
  for (const Int8Field& field : fields_of(layer))
    int8.*field.member = fields.emplace_back(backend, int8.*field.member);
  const Index outputs = int8.scales.cols;
  const Index inputs = int8.input_scale.cols;
  const Matrix weight = network.allocate(DType::f32, outputs, inputs);
  const Matrix bias = network.allocate(DType::f32, 1, outputs);
  std::vector<float> biases(outputs);
  fill_from_host(backend, weight, [&](const Matrix& rows) {
    for (Index output = 0; output < outputs; ++output) {
      float* row = rows.floats(output);
      float shifted = 0;
      for (Index input = 0; input < inputs; ++input) {
        row[input] = static_cast<float>(int8.at(output, input)) * int8.scales.floats()[output] *
                     int8.input_scale.floats()[input];
        shifted += row[input] * int8.input_shift.floats()[input];
      }
      biases[output] = int8.bias.floats()[output] - shifted;
    }
  });
  backend.upload(biases.data(), bias);
  layer.bias->parameter.value = bias;
  layer.weight->parameter.value = weight;
}

void narrow_vocabulary(Network& network) {
  for (TensorEntry& entry : network.tensors().entries()) {
    if (entry.role != Role::vocabulary) continue;
    const Matrix wide = entry.stored[0];
    const Matrix narrow = network.allocate(DType::bf16, wide.rows, wide.cols);
    std::vector<float> values;
    for_each_chunk(wide, [&](Index first, Index rows) {
      values.resize(rows * wide.cols);
      entry.checkpoint->read_floats(wide.row_range(first, rows), values.data());
      std::ranges::transform(values, reinterpret_cast<Bf16*>(narrow.at(first)), to_bf16);
    });
    entry.parameter.value = narrow;
    entry.parameter.fetch_rows = nullptr;
  }
}

void save_int8_weights(const Network& network, const fs::path& file) {
  const std::vector<OutgoingTensor> tensors = outgoing_tensors(network);
  std::vector<formats::TensorSpec> specs;
  specs.reserve(tensors.size());
  for (const OutgoingTensor& tensor : tensors) specs.push_back(tensor.spec);
  formats::SafetensorsWriter writer(file, specs, {{"format_version", std::string(kInt8Version)}});
  const formats::Checkpoint& checkpoint = *network.tensors().entries().front().checkpoint;
  std::vector<float> floats;
  for (const OutgoingTensor& tensor : tensors) {
    for_each_chunk(tensor.values, [&](Index first, Index rows) {
      const Matrix chunk = tensor.values.row_range(first, rows);
      if (chunk.dtype == tensor.spec.dtype) return writer.write(checkpoint.read(formats::bytes_of(chunk)));
      floats.resize(chunk.size());
      checkpoint.read_floats(chunk, floats.data());
      writer.write(std::as_bytes(std::span(floats)));
    });
  }
  writer.commit();
}

void copy_int8_weights(const formats::Checkpoint& checkpoint, const fs::path& file) {
  std::vector<std::pair<std::string, formats::StoredTensor>> tensors(checkpoint.tensors().begin(),
                                                                     checkpoint.tensors().end());
  std::ranges::sort(tensors, {}, [](const auto& item) { return item.second.bytes.data(); });
  std::vector<formats::TensorSpec> specs;
  for (const auto& [name, tensor] : tensors) {
    if (tensor.dtype) specs.push_back({name, *tensor.dtype, tensor.shape});
  }
  formats::SafetensorsWriter writer(file, specs, checkpoint.metadata());
  for (const auto& [name, tensor] : tensors) {
    if (tensor.dtype) writer.write(checkpoint.read(tensor.bytes));
  }
  writer.commit();
}

}  // namespace tamis::model
