// The vocabulary files of fairseq and of Google's BERT.
#pragma once

#include "text/tables.hpp"

namespace tamis::text {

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
