// The line "checksums" of tamis.json, or of a cascade's config.json, which ties a model's files to each
// other.
#pragma once

#include <span>

#include "base/json.hpp"

namespace tamis::model {

// Writes `object` with the checksums of the file itself, and of those of `names` that lie beside it. Where
// the file is there already, its checksums of the others stay.
void write_sealed_json(const fs::path& file, Json object, std::span<const std::string> names);

// Refuses the file, or one of `names`, if it is not as the line says. Without the line, or the file, all
// pass. Safetensors are told by the checksum that they state, which Checkpoint::verify tests.
void check_seal(const fs::path& file, std::span<const std::string> names);

}  // namespace tamis::model
