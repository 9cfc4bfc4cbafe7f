// The checksum of Tamis's own files: zlib's CRC-32, as eight hexadecimal digits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tamis::formats {

// A file that holds its own checksum is summed with these in the place of the digits.
inline constexpr std::string_view kBlankChecksum = "00000000";

class Crc {
 public:
  Crc& add(std::span<const std::byte> bytes);
  Crc& add(std::string_view text) { return add(std::as_bytes(std::span(text))); }
  // As if the bytes that `next` was given were added.
  Crc& append(const Crc& next);

  std::string text() const;

 private:
  std::uint32_t value_ = 0;
  std::size_t size_ = 0;
};

}  // namespace tamis::formats
