// Builds an ONNX graph, and writes it without holding all its weights in memory.
#pragma once

#include <map>
#include <variant>

#include "formats/checkpoint.hpp"

namespace tamis::conversion {

// The field numbers of onnx.proto.
namespace onnx {
// Of ModelProto.
inline constexpr int kIrVersion = 1;
inline constexpr int kProducer = 2;
inline constexpr int kGraph = 7;
inline constexpr int kOpset = 8;
inline constexpr int kMetadata = 14;
// Of GraphProto.
inline constexpr int kNode = 1;
inline constexpr int kGraphName = 2;
inline constexpr int kInitializer = 5;
inline constexpr int kGraphInput = 11;
inline constexpr int kGraphOutput = 12;
// Of NodeProto.
inline constexpr int kNodeInput = 1;
inline constexpr int kNodeOutput = 2;
inline constexpr int kNodeName = 3;
inline constexpr int kOperator = 4;
inline constexpr int kAttribute = 5;
// Of AttributeProto.
inline constexpr int kAttributeName = 1;
inline constexpr int kReal = 2;
inline constexpr int kInteger = 3;
inline constexpr int kIntegers = 8;
inline constexpr int kAttributeType = 20;
// Of TensorProto.
inline constexpr int kDims = 1;
inline constexpr int kDataType = 2;
inline constexpr int kTensorName = 8;
inline constexpr int kRawData = 9;
inline constexpr int kExternalData = 13;
inline constexpr int kDataLocation = 14;
// Element types.
inline constexpr int kFloat = 1;
inline constexpr int kInt64 = 7;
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
