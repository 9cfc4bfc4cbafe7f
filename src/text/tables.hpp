// The large parts of a tokenizer, and the files that hold them.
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
  std::int32_t unknown = kNoToken;
  bool byte_fallback = false;
};

// With the pieces' own numbers, as DeBERTa has them.
SentencePieceExtras read_plain_sentencepiece(const fs::path& path, Tables& tables);

// Numbers the pieces as XLM-R does: <s> <pad> </s> <unk>, the ordinary pieces, <mask>. If fairseq's
// `dictionary` is given it must list the same pieces, and what else it lists comes before <mask>.
SentencePieceExtras read_sentencepiece(const fs::path& path, Tables& tables,
                                       std::span<const std::string> dictionary = {});

void for_each_line(const fs::path& path, const std::function<void(std::string_view)>& take);

std::string_view without_bom(std::string_view text);

// The vocabulary files of fairseq and of Google's BERT.

// The symbols of a fairseq dict.txt, without the special ones that fairseq adds.
std::vector<std::string> read_dictionary(const fs::path& path);

// From dict.txt, which numbers GPT-2's tokens anew, and GPT-2's encoder.json and vocab.bpe, or vocab.json and
// merges.txt.
void read_fairseq_bpe(const fs::path& folder, Tables& tables);

// No file of Google's says so, but an uncased vocabulary has no word with a capital.
bool looks_uncased(const Vocabulary& vocabulary);

// vocab.txt for WordPiece, and the three files above for RoBERTa's BPE. Nothing for any other vocabulary.
void write_older_files(const Tables& tables, const fs::path& folder);

// True also if the folder has none.
bool older_files_agree(const Tables& tables, const fs::path& folder);

}  // namespace tamis::text
