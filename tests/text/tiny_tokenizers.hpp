// Tiny tokenizers of each kind, written to a scratch folder, and readable views of their output.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "support/scratch.hpp"
#include "text/tokenizer.hpp"
#include "text/unicode.hpp"

namespace tamis::text {

using Files = std::map<std::string, std::string>;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

// The folder is gone when this returns.
inline Tokenizer load_files(const Files& files) {
  const test::Scratch folder;
  for (const auto& [name, bytes] : files) folder.write(name, bytes);
  return Tokenizer::load(folder.path());
}

inline Files with(Files files, const std::string& name, const std::string& bytes) {
  files[name] = bytes;
  return files;
}

inline Files with_config(Files files, const std::string& config) {
  return with(std::move(files), "tokenizer_config.json", config);
}

// [CLS] is 2, [SEP] is 3, and "a" to "j" are 5 to 14.
inline Files bert_files() {
  std::string lines =
      "[PAD] [UNK] [CLS] [SEP] [MASK] a b c d e f g h i j ##a ##b un ##believ ##able ##ab foot ball game , ! "
      "+ $ 2 "
      "买 了 iphone dvorak ecole σοφια Polish polish zählen zahlen ";
  std::replace(lines.begin(), lines.end(), ' ', '\n');
  return {{"vocab.txt", lines}};
}

// <s> is 0 and </s> is 2. "Ã" and "©" are the two bytes of "é".
inline Files roberta_files() {
  std::string vocabulary;
  int id = 0;
  for (const char* token :
       {"<s>", "<pad>", "</s>", "<unk>", "a",  "b",  "c",  "s",  "'",  "1",  "!",  "Ġ",
        "Ċ",   "Ã",     "©",    "bc",    "ab", "Ġa", "Ġb", "ĠĠ", "'s", "aa", "a1", "<mask>"}) {
    vocabulary += (id == 0 ? "{\"" : ",\"") + std::string(token) + "\":" + std::to_string(id);
    ++id;
  }
  return {{"vocab.json", vocabulary + "}"},
          {"merges.txt", "#version: 0.2\nb c\na b\nĠ a\nĠ b\nĠ Ġ\n' s\na a\na 1\n"}};
}

inline std::string little_endian(std::uint32_t value) {
  std::string bytes;
  for (unsigned shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(value >> shift);
  return bytes;
}

// A double array in which every node has a block of 256 units to itself.
inline std::string make_charsmap(const std::map<std::string, std::string>& rules) {
  std::vector<std::uint32_t> units(512);
  units[0] = 256U << 10U;
  std::string replacements;
  for (const auto& [key, replacement] : rules) {
    std::uint32_t node = 0;
    for (const unsigned char label : key) {
      node ^= (units[node] >> 10U) ^ label;
      if (units[node] != 0) continue;
      units[node] = (node ^ units.size()) << 10U | label;
      units.resize(units.size() + 256);
    }
    units[node] |= 0x100U;
    units[node ^ units[node] >> 10U] = 1U << 31U | replacements.size();
    replacements += replacement + '\0';
  }
  std::string bytes = little_endian(4 * units.size());
  for (const std::uint32_t unit : units) bytes += little_endian(unit);
  return bytes + replacements;
}

inline std::string proto_field(unsigned number, const std::string& bytes) {
  std::string field(1, static_cast<char>(number << 3U | 2U));
  std::size_t size = bytes.size();
  for (; size >= 0x80; size >>= 7U) field += static_cast<char>(size | 0x80U);
  return field + static_cast<char>(size) + bytes;
}

inline std::string tiny_charsmap() {
  return make_charsmap({{"ﬁ", "fi"}, {"\u200b", ""}, {"\n", " "}, {"e\u0301", "é"}, {"²", "2"}});
}

inline Files xlmr_files(const std::string& charsmap = tiny_charsmap()) {
  const std::vector<std::pair<std::string, float>> pieces = {
      {"<unk>", 0}, {"<s>", 0},    {"</s>", 0}, {"▁", -3.1F},  {"a", -4.1F}, {"b", -4.2F},
      {"c", -9.3F}, {"▁a", -2.7F}, {"▁ab", -3}, {"bc", -1.9F}, {"f", -5},    {"i", -5},
      {"é", -5},    {"2", -5},     {"!", -5},   {"aa", -4.3F}};
  std::string model;
  for (const auto& [piece, score] : pieces) {
    model +=
        proto_field(1, proto_field(1, piece) + "\x15" + little_endian(std::bit_cast<std::uint32_t>(score)));
  }
  return {{"sentencepiece.bpe.model", model + proto_field(3, proto_field(2, charsmap))}};
}

// `fields` come before the model, and end with a comma.
inline Files json_files(
    const std::string& fields,
    const std::string& model = R"({"unk_token": "?", "vocab": {"?": 0, "a": 1, "b": 2, "x": 3}})") {
  return {{"tokenizer.json", "{" + fields + "\"model\":" + model + "}"}};
}

inline std::string spelled(const Tokenizer& tokenizer, const Encoding& encoding) {
  std::string out;
  for (const std::int32_t id : encoding.ids) out += (out.empty() ? "" : " ") + tokenizer.token(id);
  return out;
}

inline std::string spelled(const Tokenizer& tokenizer, const std::string& text) {
  return spelled(tokenizer, tokenizer.encode({text}, 0));
}

// The bytes that each token of `text` points at.
inline std::vector<std::string> sources(const Tokenizer& tokenizer, const std::string& text) {
  std::vector<std::string> parts;
  for (const Offset& offset : tokenizer.encode({text}, 0).offsets) {
    if (offset.text == 0) parts.push_back(text.substr(offset.begin, offset.end - offset.begin));
  }
  return parts;
}

}  // namespace tamis::text
