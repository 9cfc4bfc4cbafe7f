#include "convert/onnx_interpreter.hpp"

#include <bit>
#include <cstdlib>

#include "base/proto.hpp"
#include "convert/onnx_graph.hpp"
#include "formats/cursor.hpp"

namespace tamis::conversion {
namespace {

formats::Bytes held_bytes(formats::StoredFile& file) {
  file.hold();
  return file.bytes();
}

class Interpreter {
 public:
  Interpreter(const fs::path& file, Backend& backend)
      : path_(file),
        where_(file.string()),
        file_(file),
        graph_(ProtoMessage(formats::as_text(held_bytes(file_)), where_).message(onnx::graph)),
        backend_(backend) {
    for (ProtoMessage& tensor : graph_.messages(onnx::initializer))
      initializers_.emplace(tensor.text(onnx::tensor_name), std::move(tensor));
  }

  Array run(const std::map<std::string, Array>& offered) {
    for (const ProtoMessage& input : graph_.messages(onnx::graph_input)) {
      if (const auto found = offered.find(std::string(input.text(1))); found != offered.end())
        values_[input.text(1)] = found->second;
    }
    const std::vector<ProtoMessage> nodes = graph_.messages(onnx::node);
    const std::vector<ProtoMessage> outputs = graph_.messages(onnx::graph_output);
    if (outputs.empty()) refuse_damaged(where_, "it has no output");
    std::map<std::string_view, int> readers = {{outputs.front().text(1), 1}};
    for (const ProtoMessage& node : nodes) {
      for (const std::string_view name : node.texts(onnx::node_input)) ++readers[name];
    }
    for (const ProtoMessage& node : nodes) {
      values_[node.text(onnx::node_output)] = run_node(node);
      for (const std::string_view name : node.texts(onnx::node_input)) {
        if (--readers[name] == 0) values_.erase(name);
      }
    }
    return value(outputs.front().text(1));
  }

 private:
  Array run_node(const ProtoMessage& node) {
    OnnxCall call{std::string(node.text(onnx::op_type))};
    for (const std::string_view name : node.texts(onnx::node_input)) call.inputs.push_back(&value(name));
    for (const ProtoMessage& attribute : node.messages(onnx::attribute)) {
      std::vector<double>& numbers = call.attributes[std::string(attribute.text(onnx::attribute_name))];
      for (const std::int64_t bits : attribute.integers(onnx::real))
        numbers.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
      for (const auto field : {onnx::integer, onnx::integers}) {
        for (const std::int64_t number : attribute.integers(field))
          numbers.push_back(static_cast<double>(number));
      }
    }
    try {
      return evaluate(call, backend_);
    } catch (const InputError& error) {
      refuse("{}: cannot run the operator {}: {}", where_, in_quotes(call.operation), error.what());
    }
  }

  const Array& value(std::string_view name) {
    if (values_.contains(name)) return values_.at(name);
    if (!initializers_.contains(name)) refuse("{}: nothing gives the value {}", where_, in_quotes(name));
    const ProtoMessage& tensor = initializers_.at(name);
    const std::string_view bytes =
        tensor.integer(onnx::data_location) == 0 ? tensor.text(onnx::raw_data) : bytes_beside(tensor);
    const std::int64_t type = tensor.integer(onnx::data_type);
    const std::size_t size = type == onnx::float32 ? sizeof(float) : sizeof(std::int64_t);
    Array array{tensor.integers(onnx::dims)};
    if ((type != onnx::float32 && type != onnx::int64) || bytes.empty() ||
        formats::byte_size(array.shape, size) != bytes.size())
      refuse("{}: the tensor {} is not as Tamis writes them", where_, in_quotes(name));
    array.values.resize(bytes.size() / size);
    if (type == onnx::float32) {
      std::memcpy(array.values.data(), bytes.data(), bytes.size());
    } else {
      formats::Cursor integers(bytes, where_);
      for (float& number : array.values) number = static_cast<float>(integers.read<std::int64_t>());
    }
    return values_[name] = std::move(array);
  }

  std::string_view bytes_beside(const ProtoMessage& tensor) {
    std::map<std::string_view, std::string> place;
    for (const ProtoMessage& pair : tensor.messages(onnx::external_data)) place[pair.text(1)] = pair.text(2);
    const fs::path name = place["location"];
    if (name.empty() || name != name.filename())
      refuse("{}: its weights are placed in {}, which is not a file of the same folder", where_,
             in_quotes(name.string()));
    const formats::StoredFile file(path_.parent_path() / name);
    formats::Cursor data(formats::as_text(file.bytes()), where_);
    data.take(std::strtoull(place["offset"].c_str(), nullptr, 10));
    const std::string_view bytes = data.take(std::strtoull(place["length"].c_str(), nullptr, 10));
    beside_.resize(bytes.size());
    file.read(std::as_bytes(std::span(bytes)), beside_.data());
    return formats::as_text(beside_);
  }

  fs::path path_;
  std::string where_;
  formats::StoredFile file_;
  std::vector<std::byte> beside_;
  ProtoMessage graph_;
  Backend& backend_;
  std::map<std::string_view, ProtoMessage> initializers_;
  std::map<std::string_view, Array> values_;
};

}  // namespace

Array run_onnx(const fs::path& file, const std::map<std::string, Array>& offered, Backend& backend) {
  return Interpreter(file, backend).run(offered);
}

}  // namespace tamis::conversion
