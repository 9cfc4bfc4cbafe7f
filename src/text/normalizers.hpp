// The steps that rewrite a text before it is split into words.
#pragma once

#include <functional>
#include <string>

#include "text/aligned.hpp"

namespace tamis::text {

// Appends the rewritten text to its second argument.
using Normalizer = std::function<void(const AlignedView&, AlignedText&)>;

struct BertRules {
  bool clean = false;     // delete control characters, and turn all white space into spaces
  bool cjk = false;       // put spaces around each ideograph
  bool unaccent = false;  // decompose, then delete the accents
  bool lower = false;
};

Normalizer bert_normalizer(BertRules rules);

Normalizer nfc_normalizer();

// Replaces each run of two or more white-space characters, and each single tab or line end.
Normalizer blank_normalizer(std::string content);

Normalizer strip_normalizer(bool left, bool right);

// `pattern` must not be empty. With `whole_run`, a match also takes the repeats of its last byte that follow.
Normalizer replace_normalizer(std::string pattern, std::string content, bool whole_run);

// SentencePiece's compiled table of replacements. A damaged one is refused, naming `where`.
Normalizer charsmap_normalizer(std::string_view charsmap, const std::string& where);

}  // namespace tamis::text
