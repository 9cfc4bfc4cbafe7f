// Which layout a model's folder has, and which of its files hold what.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace tamis::formats {

inline constexpr std::string_view kConfigFile = "config.json";
inline constexpr std::string_view kGoogleConfigFile = "bert_config.json";
inline constexpr std::string_view kWeightsFile = "model.safetensors";
inline constexpr std::string_view kShardIndexFile = "model.safetensors.index.json";
// A quantized model's weights. The name is not transformers', since it could not read them.
inline constexpr std::string_view kInt8WeightsFile = "tamis-int8.safetensors";

// peft's files. The weights are in the order of preference.
inline constexpr std::string_view kAdapterConfigFile = "adapter_config.json";
inline constexpr std::string_view kAdapterWeightsFile = "adapter_model.safetensors";
inline constexpr auto kAdapterWeightsFiles =
    std::to_array<std::string_view>({kAdapterWeightsFile, "adapter_model.bin"});
bool has_adapter(const fs::path& folder);

// Those of transformers' layout, in the order of preference.
inline constexpr auto kWeightsFiles = std::to_array<std::string_view>(
    {kWeightsFile, kShardIndexFile, kInt8WeightsFile, "pytorch_model.bin", "pytorch_model.bin.index.json"});

// Other forms of weights, known so that a refusal can name them.
inline constexpr auto kUnreadWeightsFiles =
    std::to_array<std::string_view>({"tf_model.h5", "flax_model.msgpack", "model.onnx"});
[[noreturn]] void refuse_unread_weights(const std::string& where, std::string_view file);

// Whose conventions the config and the vocabulary follow. keras_roberta has Google's config and fairseq's
// vocabulary.
enum class Layout { transformers, google, keras_roberta, fairseq };
Layout layout_of(const fs::path& folder);

bool has_config(const fs::path& folder);
// bert_config.json, which need not exist, or config.json if the folder has only that.
fs::path older_config_in(const fs::path& folder);
// fairseq's dict.txt, which need not exist. A fine-tuned model's folder has it under input0.
fs::path dictionary_in(const fs::path& folder);

// Of a file of weights, or of the shards that an index lists. TensorFlow's file is its PREFIX.index.
enum class Format { safetensors, int8, torch, tensorflow };
Format format_of(const fs::path& file);
bool is_shard_index(const fs::path& file);
bool is_usual(const fs::path& file);  // one of kWeightsFiles

// The file of weights to read. Refuses a folder that has none, or several of equal claim.
fs::path weights_in(const fs::path& folder);

// The file that `name` stands for, if it is one of torch.save, or TensorFlow's index or prefix; else empty.
fs::path weights_named(const std::string& name);

}  // namespace tamis::formats
