#include "convert/onnx_graph.hpp"

#include <algorithm>

#include "base/proto.hpp"

namespace tamis::conversion {
namespace {

using protozero::pbf_writer;

// The first with LayerNormalization, and the file version of its day.
constexpr std::int64_t kOpsetVersion = 17;
constexpr std::int64_t kFileVersion = 8;

void add_pair(pbf_writer& parent, protozero::pbf_tag_type field, const std::string& key,
              const std::string& value) {
  pbf_writer pair(parent, field);
  pair.add_string(1, key);
  pair.add_string(2, value);
}

void describe_value(std::string& graph, int field, const std::string& name, int element,
                    const std::vector<OnnxGraph::Axis>& axes) {
  pbf_writer fields(graph);
  pbf_writer value(fields, field);
  value.add_string(1, name);
  pbf_writer type(value, 2);
  pbf_writer tensor(type, 1);
  tensor.add_int32(1, element);
  pbf_writer shape(tensor, 2);
  for (const OnnxGraph::Axis& axis : axes) {
    if (const auto* size = std::get_if<std::int64_t>(&axis)) {
      pbf_writer(shape, 1).add_int64(1, *size);
    } else {
      pbf_writer(shape, 1).add_string(2, std::get<std::string>(axis));
    }
  }
}

std::string describe_tensor(const std::string& name, int type, std::span<const std::int64_t> shape) {
  std::string bytes;
  pbf_writer fields(bytes);
  for (const std::int64_t size : shape) fields.add_int64(onnx::dims, size);
  fields.add_int32(onnx::data_type, type);
  fields.add_string(onnx::tensor_name, name);
  return bytes;
}

// The start of a field whose `size` bytes are written later.
std::string field_opening(std::uint64_t field, std::uint64_t size) {
  std::string bytes;
  protozero::add_varint_to_buffer(&bytes, field << 3U | 2U);
  protozero::add_varint_to_buffer(&bytes, size);
  return bytes;
}

std::int64_t bytes_in_f32(const formats::NamedTensor& tensor) {
  return tensor.values.size() * Index{sizeof(float)};
}

}  // namespace

std::string OnnxGraph::input(const std::string& name, const std::vector<Axis>& shape) {
  describe_value(fields_, onnx::graph_input, name, onnx::int64, shape);
  return name;
}

void OnnxGraph::output(const std::string& name, const std::string& value, const std::vector<Axis>& shape) {
  add_node("Identity", {value}, name, {});
  describe_value(fields_, onnx::graph_output, name, onnx::float32, shape);
}

std::string OnnxGraph::weight(formats::NamedTensor tensor) {
  if (std::ranges::count(weights_, tensor.name, &formats::NamedTensor::name) > 0) return tensor.name;
  return weights_.emplace_back(std::move(tensor)).name;
}

std::string OnnxGraph::real(float value) {
  return constant(onnx::float32, {}, std::as_bytes(std::span(&value, 1)));
}

std::string OnnxGraph::reals(const std::vector<float>& values) {
  return constant(onnx::float32, std::array{std::int64_t{std::ssize(values)}},
                  std::as_bytes(std::span(values)));
}

std::string OnnxGraph::integer(std::int64_t value) {
  return constant(onnx::int64, {}, std::as_bytes(std::span(&value, 1)));
}

std::string OnnxGraph::integers(const std::vector<std::int64_t>& values) {
  return constant(onnx::int64, std::array{std::int64_t{std::ssize(values)}},
                  std::as_bytes(std::span(values)));
}

std::string OnnxGraph::constant(int type, std::span<const std::int64_t> shape,
                                std::span<const std::byte> bytes) {
  std::string name = fmt::format("constant_{}", values_++);
  std::string tensor = describe_tensor(name, type, shape);
  pbf_writer(tensor).add_bytes(onnx::raw_data, formats::as_text(bytes).data(), bytes.size());
  pbf_writer(fields_).add_message(onnx::initializer, tensor);
  return name;
}

std::string OnnxGraph::node(const std::string& operation, const std::vector<std::string>& inputs,
                            const Attributes& attributes) {
  std::string result = fmt::format("{}_{}", operation, values_++);
  add_node(operation, inputs, result, attributes);
  return result;
}

void OnnxGraph::add_node(const std::string& operation, const std::vector<std::string>& inputs,
                         const std::string& result, const Attributes& attributes) {
  constexpr std::array kAttributeTypes = {2, 1, 7};  // in the order of Attribute's alternatives
  pbf_writer graph(fields_);
  pbf_writer node(graph, onnx::node);
  for (const std::string& input : inputs) node.add_string(onnx::node_input, input);
  node.add_string(onnx::node_output, result);
  node.add_string(onnx::node_name, result);
  node.add_string(onnx::op_type, operation);
  for (const auto& [name, value] : attributes) {
    pbf_writer attribute(node, onnx::attribute);
    attribute.add_string(onnx::attribute_name, name);
    attribute.add_enum(onnx::attribute_type, kAttributeTypes.at(value.index()));
    if (const auto* whole = std::get_if<std::int64_t>(&value)) attribute.add_int64(onnx::integer, *whole);
    if (const auto* number = std::get_if<float>(&value)) attribute.add_float(onnx::real, *number);
    if (const auto* list = std::get_if<std::vector<std::int64_t>>(&value)) {
      for (const std::int64_t item : *list) attribute.add_int64(onnx::integers, item);
    }
  }
}

void OnnxGraph::write(const fs::path& file, const formats::Metadata& metadata,
                      std::int64_t most_inline_bytes) const {
  std::int64_t all_bytes = 0;
  for (const formats::NamedTensor& tensor : weights_) all_bytes += bytes_in_f32(tensor);
  std::optional<AtomicFile> beside;
  const std::string beside_name = file.filename().string() + ".data";
  if (all_bytes > most_inline_bytes) beside.emplace(file.parent_path() / beside_name);

  std::string graph = fields_;
  pbf_writer(graph).add_string(onnx::graph_name, "tamis");
  std::uint64_t graph_size = graph.size() + (beside ? 0 : all_bytes);
  std::vector<std::string> openings;
  for (std::int64_t offset = 0; const formats::NamedTensor& tensor : weights_) {
    const std::int64_t bytes = bytes_in_f32(tensor);
    std::string described = describe_tensor(tensor.name, onnx::float32, tensor.shape);
    if (beside) {
      pbf_writer fields(described);
      add_pair(fields, onnx::external_data, "location", beside_name);
      add_pair(fields, onnx::external_data, "offset", std::to_string(offset));
      add_pair(fields, onnx::external_data, "length", std::to_string(bytes));
      fields.add_enum(onnx::data_location, 1);
    } else {
      described += field_opening(onnx::raw_data, bytes);
    }
    offset += bytes;
    graph_size +=
        openings
            .emplace_back(field_opening(onnx::initializer, described.size() + (beside ? 0 : bytes)) +
                          described)
            .size();
  }

  std::string start;
  pbf_writer model(start);
  model.add_int64(onnx::ir_version, kFileVersion);
  model.add_string(onnx::producer, "tamis");
  pbf_writer(model, onnx::opset).add_int64(2, kOpsetVersion);
  for (const auto& [key, value] : metadata) add_pair(model, onnx::metadata, key, value);
  AtomicFile out(file);
  out.write(start + field_opening(onnx::graph, graph_size) + graph);
  for (std::size_t i = 0; i < weights_.size(); ++i) {
    out.write(openings[i]);
    const std::vector<float> values = weights_[i].floats();
    (beside ? *beside : out).write(std::as_bytes(std::span(values)));
  }
  if (beside) beside->commit();
  out.commit();
}

}  // namespace tamis::conversion
