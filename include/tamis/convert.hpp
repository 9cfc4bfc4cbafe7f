// Converting a model to another format, with a check that its answers stay the same.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tamis/options.hpp"

namespace tamis {

enum class ModelFormat {
  hf,     // a folder for transformers
  torch,  // a file with a state dict
  tf,     // a folder with a TensorFlow checkpoint
  onnx,   // a file
};

struct ConvertOptions {
  std::string source;
  std::filesystem::path target;  // must not exist, or be an empty folder
  ModelFormat format = ModelFormat::hf;
  std::string revision;
  std::string head;           // which of a fairseq model's heads, if it has several
  bool encoder_only = false;  // leave out the classifier
  bool check_only = false;    // write nothing: compare the source with a target that exists
  int threads = 0;
  Observer* observer = nullptr;
};

struct LeftOutTensor {
  std::string name;  // as the source's file has it
  std::string reason;
};

struct ConvertResult {
  // Each of the source's tensors is in one of these two.
  std::vector<std::string> converted;
  std::vector<LeftOutTensor> left_out;
  int texts = 0;              // run through both
  double max_difference = 0;  // of any hidden state or logit
  double tolerance = 0;
};

// Throws Error if the difference is over the tolerance, and then leaves no target behind.
ConvertResult convert(const ConvertOptions& options);

}  // namespace tamis
