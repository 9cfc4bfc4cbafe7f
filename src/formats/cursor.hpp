// Takes little-endian values from the front of some bytes, and refuses to pass their end.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/errors.hpp"

namespace tamis::formats {

class Cursor {
 public:
  Cursor(std::string_view bytes, const std::string& where) : rest_(bytes), where_(&where) {}

  std::string_view rest() const { return rest_; }
  const std::string& where() const { return *where_; }
  [[noreturn]] void damaged(std::string_view why) const { refuse_damaged(*where_, why); }

  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) damaged("it ends too early");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <class T>
  T read() {
    T value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

 private:
  std::string_view rest_;
  const std::string* where_;
};

template <class T>
void append_bytes(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace tamis::formats
