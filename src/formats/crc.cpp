#include "formats/crc.hpp"

#include <fmt/core.h>
#include <isa-l/crc.h>
#include <zlib.h>

namespace tamis::formats {

Crc& Crc::add(std::span<const std::byte> bytes) {
  if (bytes.empty()) return *this;
  value_ = crc32_gzip_refl(value_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  size_ += bytes.size();
  return *this;
}

Crc& Crc::append(const Crc& next) {
  value_ = static_cast<std::uint32_t>(crc32_combine(value_, next.value_, static_cast<z_off_t>(next.size_)));
  size_ += next.size_;
  return *this;
}

std::string Crc::text() const { return fmt::format("{:08x}", value_); }

}  // namespace tamis::formats
