// A quantized network's weights, in memory and in their file. docs/int8.md describes the file.
#pragma once

#include "formats/safetensors.hpp"
#include "model/network.hpp"

namespace tamis::model {

// With undefined contents, in memory that the network keeps.
Int8Weight allocate_int8(Network& network, const DenseEntries& layer);

// Points each dense layer that the file has in int8 at its bytes. Part of bind_weights.
void bind_int8_weights(Network& network, const formats::Checkpoint& checkpoint);

// Moves those to where the back end reads them. Part of load_weights.
void place_int8_weights(Network& network, const formats::Checkpoint& checkpoint);

// Rounds the word embeddings to bf16, as the file holds them.
void narrow_vocabulary(Network& network);

// Each dense layer in int8 if it now has that form; all else as the network's checkpoint has it.
void save_int8_weights(const Network& network, const fs::path& file);

// The file that `checkpoint` opened, whatever has its name now.
void copy_int8_weights(const formats::Checkpoint& checkpoint, const fs::path& file);

// Gives a layer that is stored in int8 the f32 weight and bias that it stands for.
void dequantize(Network& network, const DenseEntries& layer);

}  // namespace tamis::model
