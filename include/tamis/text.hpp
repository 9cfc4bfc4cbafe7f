// What a model reads: a text or a pair of texts, and the tokens made from it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tamis {

// A row that was tokenized elsewhere: special tokens included, padding removed.
struct Tokens {
  std::vector<std::int32_t> ids;
  std::vector<std::int32_t> type_ids;  // one a token, or empty for all zero
  std::string origin;                  // names the row in messages: "train.csv, line 7"

  bool operator==(const Tokens& other) const { return ids == other.ids && type_ids == other.type_ids; }
};

// UTF-8, taken exactly as given: nothing is trimmed.
struct Text {
  std::string first;
  std::optional<std::string> second;
  std::optional<Tokens> tokens;  // if set, a model checks and reads these in place of the strings
  // If `first` is a list of words, the byte after each, in order. No entity starts or ends inside one.
  std::vector<std::uint32_t> word_ends;

  bool operator==(const Text&) const = default;
};

// Where a token came from: bytes [begin, end) of the original text.
struct Offset {
  static constexpr std::int32_t kSpecial = -1;

  std::int32_t text = kSpecial;  // 0 for Text::first, 1 for Text::second, kSpecial for [CLS] and its kind
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  bool operator==(const Offset&) const = default;
};

// The three lists have one entry a token.
struct Encoding {
  std::vector<std::int32_t> ids;
  std::vector<std::int32_t> type_ids;
  std::vector<Offset> offsets;
  bool truncated = false;
};

}  // namespace tamis
