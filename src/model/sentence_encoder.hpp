// What sentence-transformers does around the encoder: prompts, length, pooling, and the modules after it.
#pragma once

#include "model/source.hpp"
#include "tamis/model.hpp"
#include "vectors/vectors.hpp"

namespace tamis::model {

// In the order in which an old config joins them.
enum class PoolingMode { cls, max, mean, mean_sqrt_length, weighted_mean, last };

// A module that takes the pooled vector.
struct VectorModule {
  enum class Kind { dense, layer_norm, normalize };

  Kind kind = Kind::normalize;
  Vectors weight;  // [outputs, inputs]; a LayerNorm's gains are one row
  std::vector<float> bias;
  double (*activation)(double) = nullptr;
  bool adds_input = false;
  Vectors projection;  // of the input that is added, if the widths differ
};

struct SentenceEncoder {
  EmbeddingInfo info;  // its max_length is 0 unless the files state one
  std::vector<PoolingMode> pooling{PoolingMode::mean};
  bool pools_prompt = true;
  bool lower_case = false;
  std::vector<VectorModule> modules;
};

// The mean of the hidden states, for a folder with no modules. Refuses by name what is not implemented.
SentenceEncoder read_sentence_encoder(const Source& source, Observer* observer);

// The files of sentence-transformers and SetFit, if the source has them.
void copy_sentence_files(const Source& source, const fs::path& folder);

}  // namespace tamis::model
