// The files that describe a model end with a checksum of the rest. It tells one that is as Tamis wrote it,
// and may be replaced, from one that is the user's.
#pragma once

#include <string>
#include <string_view>

#include "base/files.hpp"

namespace tamis::report {

inline constexpr std::string_view kReportFile = "report.html";
inline constexpr std::string_view kCardFile = "README.md";
inline constexpr std::string_view kLogFile = "log.jsonl";

// HTML or Markdown, with the checksum in a last comment.
std::string sealed_markup(std::string text);

// JSON Lines, with the checksum as one more key of the last object, which has no newline yet.
std::string sealed_lines(std::string text);

// False too for a link, a folder and what cannot be read.
bool is_sealed(const fs::path& file);

}  // namespace tamis::report
