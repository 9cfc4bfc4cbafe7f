// Builds an ONNX graph, and writes it without holding all its weights in memory.
#pragma once

#include <map>
#include <variant>

#include "formats/checkpoint.hpp"

namespace tamis::conversion {

// The field numbers of onnx.proto.
namespace onnx {
enum ModelField { ir_version = 1, producer = 2, graph = 7, opset = 8, metadata = 14 };
enum GraphField { node = 1, graph_name = 2, initializer = 5, graph_input = 11, graph_output = 12 };
enum NodeField { node_input = 1, node_output = 2, node_name = 3, op_type = 4, attribute = 5 };
enum AttributeField { attribute_name = 1, real = 2, integer = 3, integers = 8, attribute_type = 20 };
enum TensorField {
  dims = 1,
  data_type = 2,
  tensor_name = 8,
  raw_data = 9,
  external_data = 13,
  data_location = 14
};
enum ElementType { float32 = 1, int64 = 7 };
}  // namespace onnx

class OnnxGraph {
 public:
  using Attribute = std::variant<std::int64_t, float, std::vector<std::int64_t>>;
  using Attributes = std::map<std::string, Attribute>;
  using Axis = std::variant<std::int64_t, std::string>;  // a size, or the name of one that varies

  // Each returns the name of its value.
  std::string input(const std::string& name, const std::vector<Axis>& shape);  // of int64
  std::string weight(formats::NamedTensor tensor);                             // stored once under each name
  std::string real(float value);
  std::string reals(const std::vector<float>& values);
  std::string integer(std::int64_t value);
  std::string integers(const std::vector<std::int64_t>& values);
  std::string node(const std::string& operation, const std::vector<std::string>& inputs,
                   const Attributes& attributes = {});

  void output(const std::string& name, const std::string& value, const std::vector<Axis>& shape);

  // Protobuf cannot hold 2 GiB. Above `most_inline_bytes`, the weights go to a file with ".data" added to the
  // name.
  void write(const fs::path& file, const formats::Metadata& metadata, std::int64_t most_inline_bytes) const;

 private:
  std::string constant(int type, std::span<const std::int64_t> shape, std::span<const std::byte> bytes);
  void add_node(const std::string& operation, const std::vector<std::string>& inputs,
                const std::string& result, const Attributes& attributes);

  std::string fields_;  // the graph's, but for the weights
  std::vector<formats::NamedTensor> weights_;
  int values_ = 0;
};

}  // namespace tamis::conversion
