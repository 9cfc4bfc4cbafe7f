// Text that remembers which bytes of the original each of its own bytes came from.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/unicode.hpp"

namespace tamis::text {

// Bytes [begin, end).
struct Span {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

inline Span make_span(std::size_t begin, std::size_t end) {
  return {static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end)};
}

// A token, and the bytes that it stands for.
struct Piece {
  std::int32_t id = 0;
  Span span;
};

// Whole characters of valid UTF-8.
struct AlignedView {
  std::string_view text;
  const Span* origins = nullptr;  // one a byte; null for an unchanged part of the original
  std::size_t shift = 0;          // where that part starts

  AlignedView slice(std::size_t begin, std::size_t end) const {
    return {text.substr(begin, end - begin), origins == nullptr ? nullptr : origins + begin, shift + begin};
  }

  // The whole original characters behind bytes [begin, end), which must not be empty.
  Span origin(std::size_t begin, std::size_t end) const {
    if (origins != nullptr) return {origins[begin].begin, origins[end - 1].end};
    while (is_continuation(text[begin])) --begin;
    while (end < text.size() && is_continuation(text[end])) ++end;
    return make_span(shift + begin, shift + end);
  }

  Span origin(std::size_t at) const { return origin(at, at + 1); }
};

class AlignedText {
 public:
  void reset(std::size_t expected_size) {
    text_.clear();
    origins_.clear();
    text_.reserve(expected_size);
    origins_.reserve(expected_size);
  }

  void append(std::string_view bytes, Span origin) {
    for (const char byte : bytes) append_byte(byte, origin);
  }

  void append(char32_t c, Span origin) {
    if (c < 0x80) {
      append_byte(static_cast<char>(c), origin);
    } else {
      append(to_utf8(c), origin);
    }
  }

  void append(const AlignedView& other) {
    for (std::size_t i = 0; i < other.text.size(); ++i) append_byte(other.text[i], other.origin(i));
  }

  AlignedView view() const { return {text_, origins_.data()}; }

 private:
  void append_byte(char byte, Span origin) {
    text_.push_back(byte);
    origins_.push_back(origin);
  }

  std::string text_;
  std::vector<Span> origins_;
};

}  // namespace tamis::text
