// Adds a peft adapter to its base's tensors as they are read, so that all else sees a plain model.
#pragma once

#include "model/adapter_config.hpp"
#include "model/family.hpp"
#include "model/layouts.hpp"

namespace tamis::model {

// Before each name in an adapter's file.
inline constexpr std::string_view kAdapterPrefix = "base_model.model.";
// In the metadata of an adapter that Tamis wrote: the checksums of its base's encoder, and of its config.
inline constexpr const char* kBaseChecksumKey = "tamis_base_crc32";
inline constexpr const char* kConfigChecksumKey = "tamis_config_crc32";

// target += scale * left^T * right, for f32 matrices in the host's memory.
void add_low_rank(const Matrix& target, const Matrix& left, const Matrix& right, float scale);

// Of the stored bytes of the encoder's tensors. Heads, names and the file's format do not count.
std::string checksum_of_encoder(const formats::Checkpoint& checkpoint, const Family& family,
                                const Config& config);

// `model` is the base, which `location` names. It becomes the adapted model, with the adapter's head and
// labels.
void merge_adapter(const Location& location, StoredModel& model);

}  // namespace tamis::model
