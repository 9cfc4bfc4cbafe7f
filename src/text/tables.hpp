// The large parts of a tokenizer, and the readers of the four kinds of file that hold them.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "text/subwords.hpp"
#include "text/vocabulary.hpp"

namespace tamis::text {

struct Tables {
  Vocabulary vocabulary;
  bool has_merges = false;
  std::vector<Merge> merges;   // BPE
  std::vector<double> scores;  // Unigram
  std::string score_text;  // the scores as written, each followed by a space: their digits decide their value

  // Makes room for what a file of that size usually holds: untouched pages are free, and growing is not.
  void reserve_for(std::size_t file_bytes);

  // Both follow the order of the file. Merges need the vocabulary indexed; a merge's line is "left right".
  void add_scored(std::string_view token, std::string_view score, const std::string& where);
  void add_merge(std::string_view left, std::string_view right, const std::string& where);
  void add_merge_line(std::string_view line, const std::string& where);
};

// Returns the rest of the file as JSON: all but the model's "vocab" and "merges".
std::string read_tokenizer_json(const fs::path& path, Tables& tables);

void read_vocab_json(const fs::path& path, Tables& tables);
void read_merges_txt(const fs::path& path, Tables& tables);
void read_vocab_txt(const fs::path& path, Tables& tables);

struct SentencePieceExtras {
  std::string charsmap;
  std::vector<std::string> control_tokens;
};

// Numbers the pieces as XLM-R does: <s> <pad> </s> <unk>, the ordinary pieces, <mask>. If fairseq's
// `dictionary` is given it must list the same pieces, and what else it lists comes before <mask>.
SentencePieceExtras read_sentencepiece(const fs::path& path, Tables& tables,
                                       std::span<const std::string> dictionary = {});

void for_each_line(const fs::path& path, const std::function<void(std::string_view)>& take);

std::string_view without_bom(std::string_view text);

}  // namespace tamis::text
