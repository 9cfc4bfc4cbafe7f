// The checksums by which the Hub names a file's content.
#pragma once

#include <string>
#include <string_view>

#include "base/files.hpp"

namespace tamis::hub {

// Small files are kept in git, and named as git names them. Large ones are named by their SHA-256.
enum class Checksum { git_sha1, sha256 };

// In lower-case hexadecimal.
std::string checksum_of(const fs::path& file, Checksum kind);

bool matches_etag(const fs::path& file, std::string_view etag);

}  // namespace tamis::hub
