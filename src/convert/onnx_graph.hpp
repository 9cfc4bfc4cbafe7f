// Builds an ONNX graph, and writes it without holding all its weights in memory.
#pragma once

#include <map>
#include <variant>

#include "formats/checkpoint.hpp"

namespace tamis::conversion {

// The field numbers of onnx.proto.
namespace onnx {
// clang-format off
enum ModelField { kIrVersion = 1, kProducer = 2, kGraph = 7, kOpset = 8, kMetadata = 14 };
enum GraphField { kNode = 1, kGraphName = 2, kInitializer = 5, kGraphInput = 11, kGraphOutput = 12 };
enum NodeField { kNodeInput = 1, kNodeOutput = 2, kNodeName = 3, kOperator = 4, kAttribute = 5 };
enum AttributeField { kAttributeName = 1, kReal = 2, kInteger = 3, kIntegers = 8, kAttributeType = 20 };
enum TensorField { kDims = 1, kDataType = 2, kTensorName = 8, kRawData = 9, kExternalData = 13, kDataLocation = 14 };
enum ElementType { kFloat = 1, kInt64 = 7 };
// clang-format on
}  // namespace onnx

class OnnxGraph {
 public:
  using Attribute = std::variant<std::int64_t, float, std::vector<std::int64_t>>;
  using Attributes = std::map<std::string, Attribute>;
  using Axis = std::variant<std::int64_t, std::string>;  // a size, or the name of one that varies

  // Each returns the name of its value.
  std::string input(const std::string& name, const std::vector<Axis>& shape);  // of int64
  std::string weight(formats::NamedTensor tensor);
  std::string real(float value);
  std::string integer(std::int64_t value);
  std::string integers(const std::vector<std::int64_t>& values);
  std::string node(const std::string& operation, const std::vector<std::string>& inputs,
                   const Attributes& attributes = {});

  void output(const std::string& name, const std::string& value, const std::vector<Axis>& shape);

  // Protobuf cannot hold 2 GiB. Above `most_inline_bytes`, the weights go to a file with ".data" added to the
  // name.
  void write(const fs::path& file, const formats::Metadata& metadata, std::int64_t most_inline_bytes) const;

 private:
  std::string constant(onnx::ElementType type, std::span<const std::int64_t> shape,
                       std::span<const std::byte> bytes);
  void add_node(const std::string& operation, const std::vector<std::string>& inputs,
                const std::string& result, const Attributes& attributes);

  std::string fields_;  // the graph's, but for the weights
  std::vector<formats::NamedTensor> weights_;
  int values_ = 0;
};

}  // namespace tamis::conversion
