// The LevelDB-style table that indexes a TensorFlow checkpoint.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace tamis::formats {

using SortedTable = std::map<std::string, std::string>;

SortedTable decode_table(std::string_view file, const std::string& where);
std::string encode_table(const SortedTable& table);

// A fuzzer cannot guess checksums, and would never reach what lies behind them.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
inline constexpr bool kVerifyChecksums = false;
#else
inline constexpr bool kVerifyChecksums = true;
#endif

// CRC-32C, scrambled as both the table and the checkpoint's entries store it.
std::uint32_t masked_crc(std::string_view bytes);

}  // namespace tamis::formats
