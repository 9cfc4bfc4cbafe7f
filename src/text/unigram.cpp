// Unigram: the most probable way to spell a word, by Viterbi's algorithm.
#include <algorithm>
#include <bit>

#include "text/subwords.hpp"

namespace tamis::text {
namespace {

class Unigram {
 public:
  Unigram(const Vocabulary& vocabulary, std::span<const double> scores, std::int32_t unknown,
          const ByteTokens& fallback)
      : vocabulary_(&vocabulary),
        fallback_(fallback),
        scores_(scores),
        unknown_(unknown),
        unknown_score_(*std::min_element(scores_.begin(), scores_.end()) - kUnknownPenalty),
        reach_(std::bit_ceil(scores_.size())) {
    for (std::int32_t id = 0; id < vocabulary.id_limit(); ++id) {
      const std::string_view token = vocabulary.token(id);
      if (token.empty()) continue;
      const std::size_t second = char_at(token, 0).size;
      if (second == token.size()) continue;
      std::uint8_t& reach = reach_[bucket(TokenHash(token.substr(0, second + char_at(token, second).size)))];
      reach = std::max<std::size_t>(reach, std::min<std::size_t>(token.size(), UINT8_MAX));
    }
  }

  void operator()(std::string_view word, SubwordScratch& scratch, std::vector<Piece>& out) const {
    auto& paths = scratch.paths;  // the best one that ends at each byte
    paths.assign(word.size() + 1, {0, kNoToken, 0});
    for (std::size_t at = 0; at < word.size(); at += char_at(word, at).size) extend(word, at, paths);

    const std::size_t first = out.size();
    for (std::size_t end = word.size(), start = 0; end > 0; end = start) {
      const std::int32_t id = paths[end].id;
      start = paths[end].start;
      while (id == unknown_ && start > 0 && paths[start].id == unknown_) start = paths[start].start;
      const std::string_view bytes = word.substr(start, end - start);
      if (id != unknown_ || !fallback_.spell(bytes) || vocabulary_->find(bytes) != kNoToken) {
        out.push_back({id, make_span(start, end)});
        continue;
      }
      for (std::size_t at = end; at > start; --at)
        out.push_back({fallback_.of(word[at - 1]), make_span(start, end)});
    }
    std::reverse(out.begin() + static_cast<std::ptrdiff_t>(first), out.end());
  }

 private:
  static constexpr double kUnknownPenalty = 10;

  std::size_t bucket(TokenHash hash) const { return hash.bits() & (reach_.size() - 1); }

  // Continues the best path to `start` with each token that begins there.
  void extend(std::string_view word, std::size_t start, std::vector<SubwordScratch::Path>& paths) const {
    TokenHash hash;
    std::size_t limit = word.size();
    std::size_t end = start;
    for (int chars = 1; end < limit; ++chars) {
      const std::size_t size = char_at(word, end).size;
      hash.add(word.substr(end, size));
      end += size;
      if (chars == 2) {
        const std::size_t reach = reach_[bucket(hash)];
        limit = std::min(limit, start + (reach == UINT8_MAX ? vocabulary_->longest() : reach));
        if (end > limit) break;
      }
      const std::int32_t id = vocabulary_->find(hash, {}, word.substr(start, end - start));
      if (id == kNoToken && chars > 1) continue;
      const double score = paths[start].score + (id == kNoToken ? unknown_score_ : scores_[id]);
      if (paths[end].id == kNoToken || score > paths[end].score) {
        paths[end] = {score, id == kNoToken ? unknown_ : id, static_cast<std::uint32_t>(start)};
      }
    }
  }

  const Vocabulary* vocabulary_;
  ByteTokens fallback_;
  std::span<const double> scores_;
  std::int32_t unknown_;
  double unknown_score_;
  // By the hash of two characters, a bound on the bytes in a token that starts with them. It ends a search
  // about as early as a trie would, and takes far less time to build.
  std::vector<std::uint8_t> reach_;
};

}  // namespace

Subwords unigram(const Vocabulary& vocabulary, std::span<const double> scores, std::int32_t unknown,
                 const ByteTokens& fallback) {
  return Unigram(vocabulary, scores, unknown, fallback);
}

}  // namespace tamis::text
