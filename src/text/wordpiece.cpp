// WordPiece: the longest token that starts the word, then the longest that continues it, and so on.
#include <algorithm>
#include <utility>

#include "text/subwords.hpp"

namespace tamis::text {
namespace {

class WordPiece {
 public:
  WordPiece(const Vocabulary& vocabulary, WordPieceRules rules)
      : vocabulary_(&vocabulary), rules_(std::move(rules)), continuation_hash_(rules_.continuation) {}

  void operator()(std::string_view word, SubwordScratch& scratch, std::vector<Piece>& out) const {
    const std::size_t first = out.size();
    bool known = !too_long(word);
    for (std::size_t at = 0; known && at < word.size(); at = out.back().span.end) {
      out.push_back(longest_at(word, at, scratch.hashes));
      known = out.back().id != kNoToken;
    }
    if (known) return;
    out.resize(first);
    out.push_back({rules_.unknown, make_span(0, word.size())});
  }

 private:
  bool too_long(std::string_view word) const {
    return word.size() > rules_.longest_word &&
           word.size() - std::count_if(word.begin(), word.end(), is_continuation) > rules_.longest_word;
  }

  Piece longest_at(std::string_view word, std::size_t at, std::vector<TokenHash>& hashes) const {
    const std::string_view head = at == 0 ? std::string_view() : rules_.continuation;
    const std::string_view rest = word.substr(at, vocabulary_->longest());
    if (hashes.empty()) hashes.resize(vocabulary_->longest());
    TokenHash hash = at == 0 ? TokenHash() : continuation_hash_;
    for (std::size_t i = 0; i < rest.size(); ++i) {
      hash.add(rest[i]);
      hashes[i] = hash;
    }
    for (std::size_t size = rest.size(); size > 0; --size) {
      if (at + size < word.size() && is_continuation(word[at + size])) continue;
      const std::int32_t id = vocabulary_->find(hashes[size - 1], head, rest.substr(0, size));
      if (id != kNoToken) return {id, make_span(at, at + size)};
    }
    return {kNoToken, {}};
  }

  const Vocabulary* vocabulary_;
  WordPieceRules rules_;
  TokenHash continuation_hash_;
};

}  // namespace

Subwords wordpiece(const Vocabulary& vocabulary, WordPieceRules rules) {
  return WordPiece(vocabulary, std::move(rules));
}

}  // namespace tamis::text
