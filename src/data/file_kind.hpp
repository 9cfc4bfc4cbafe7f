// What a file's name and first bytes say about it.
#pragma once

#include <string>
#include <string_view>

namespace tamis::data {

// In lower case, with its dot, and looking past ".gz".
std::string extension_of(const std::string& name);

// Refuses a workbook, a Parquet file, an archive and their like, by what they are.
void require_text_file(const std::string& name, std::string_view first_bytes, bool encoding_given);

}  // namespace tamis::data
