// Turns a text or a pair of texts into the token ids that a model's folder prescribes.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "base/word.hpp"
#include "tamis/options.hpp"
#include "tamis/text.hpp"

namespace tamis::text {

struct Tables;

// How a tagger's tokens make words. docs/entities.md describes both.
enum class WordRule {
  none,      // the model is no tagger
  letters,   // see text/words.hpp
  pipeline,  // as transformers' token-classification pipeline has it
};

struct Fit {
  int max_length = 0;
  LongText policy = LongText::head;
  int max_windows = 1;
  WordRule words = WordRule::none;  // with another, rows are covered and not cut: see Tokenizer::cover
};

// All of a text, in overlapping windows. Each word is read in one of them, away from its edges.
struct Covering {
  std::vector<Encoding> windows;
  std::vector<std::vector<std::int32_t>> firsts;  // in each window, the first tokens of its own words
  std::vector<Word> words;
};

// Immutable: any number of threads may call it at once, and copies share one set of tables.
class Tokenizer {
 public:
  // Reads tokenizer.json or, without it, vocab.txt, vocab.json with merges.txt, sentencepiece.bpe.model, or
  // dict.txt with encoder.json and vocab.bpe.
  static Tokenizer load(const fs::path& folder);

  // `max_length` counts the special tokens, and 0 means no limit. A pair loses tokens from its longer text
  // first. A limit that leaves no room for one token of each text is refused, and so is invalid UTF-8.
  Encoding encode(const Text& text, int max_length) const;

  // One encoding, or with LongText::windows up to max_windows of them. `truncated` is set on all if any token
  // was left out.
  std::vector<Encoding> fit(const Text& text, const Fit& fit) const;

  // By `fit.max_length` and `fit.words`. Refuses a pair, and a row that was tokenized elsewhere.
  Covering cover(const Text& text, const Fit& fit) const;

  // The vocabulary's spelling of a token. An id that stands for none is refused.
  std::string token(std::int32_t id) const;
  bool has(std::int32_t id) const;
  std::optional<std::int32_t> id(std::string_view token) const;

  // One more than the largest id that encode() can give.
  std::int32_t id_limit() const;

  // How many special tokens encode() puts around one text, or around a pair.
  int special_count(bool pair) const;

  // From tokenizer_config.json, unless it is the placeholder that stands for no limit.
  std::optional<int> model_max_length() const;

  // Writes files that give the same ids here and in transformers. The source folder is not read again.
  void save(const fs::path& folder) const;
  const Tables& tables() const;

  // What the files left open and was inferred; empty if nothing.
  const std::string& guess() const;

 private:
  struct State;
  explicit Tokenizer(std::shared_ptr<const State> state);
  std::shared_ptr<const State> state_;
};

// Every name that Tokenizer::save may write.
inline constexpr std::array<std::string_view, 2> kSavedFiles = {"tokenizer.json", "tokenizer_config.json"};

}  // namespace tamis::text
