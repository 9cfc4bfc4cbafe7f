// Finds the tokens that are matched whole in a text, before it is split into words: the leftmost, then
// the longest.
#pragma once

#include <algorithm>
#include <bitset>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "text/aligned.hpp"
#include "text/vocabulary.hpp"

namespace tamis::text {

struct AddedToken {
  std::string content;
  std::int32_t id = kNoToken;
  bool single_word = false;  // not matched next to a word character
  bool lstrip = false;       // takes the white space before it
  bool rstrip = false;       // and after it
  bool normalized = false;   // matched in the normalized text, and not in the original
  bool special = false;
};

class AddedTokenFinder {
 public:
  AddedTokenFinder() = default;
  // Each `content` is spelled as the searched text will spell it.
  explicit AddedTokenFinder(std::vector<AddedToken> tokens) : tokens_(std::move(tokens)) {
    std::erase_if(tokens_, [](const AddedToken& token) { return token.content.empty(); });
    for (const AddedToken& token : tokens_) {
      contents_.add(token.content, contents_.id_limit(), "added tokens");
      first_bytes_.set(static_cast<unsigned char>(token.content[0]));
    }
    contents_.index();
  }

  // Calls on_text(view) and on_token(id, view) for the parts of `in`, in order. Of the tokens that start at
  // one place, the longest is taken.
  template <class OnText, class OnToken>
  void split(const AlignedView& in, const OnText& on_text, const OnToken& on_token) const {
    std::size_t done = 0;
    std::size_t search = 0;
    while (const std::optional<Piece> match = next(in.text, search, done)) {
      if (done < match->span.begin) on_text(in.slice(done, match->span.begin));
      on_token(match->id, in.slice(match->span.begin, match->span.end));
      done = match->span.end;
    }
    if (done < in.text.size()) on_text(in.slice(done, in.text.size()));
  }

  std::size_t longest() const { return contents_.longest(); }

 private:
  // The next match from `search`, which it advances. Bytes before `done` belong to earlier parts.
  std::optional<Piece> next(std::string_view text, std::size_t& search, std::size_t done) const {
    if (tokens_.empty()) return std::nullopt;
    const auto is_word = [](Char c) { return CharClasses(c.code).has(CharClass::word); };
    for (std::size_t at = search; at < text.size(); ++at) {
      if (!first_bytes_[static_cast<unsigned char>(text[at])]) continue;
      const AddedToken* token = longest_at_start(text.substr(at));
      if (token == nullptr) continue;
      search = at + token->content.size();
      const bool in_word = token->single_word && ((at > 0 && is_word(char_before(text, at))) ||
                                                  (search < text.size() && is_word(char_at(text, search))));
      std::size_t begin = at;
      if (token->lstrip) begin = at <= done ? done : done + skip_spaces_back(text.substr(done), at - done);
      const std::size_t end = token->rstrip ? skip_spaces(text, std::max(search, done)) : search;
      if (!in_word && begin < end) return Piece{token->id, make_span(begin, end)};
      at = search - 1;
    }
    return std::nullopt;
  }

  const AddedToken* longest_at_start(std::string_view text) const {
    const AddedToken* found = nullptr;
    TokenHash hash;
    for (std::size_t size = 1; size <= std::min(text.size(), longest()); ++size) {
      hash.add(text[size - 1]);
      const std::int32_t place = contents_.find(hash, {}, text.substr(0, size));
      if (place != kNoToken) found = &tokens_[place];
    }
    return found;
  }

  std::vector<AddedToken> tokens_;
  Vocabulary contents_;  // ids are places in tokens_
  std::bitset<256> first_bytes_;
};

}  // namespace tamis::text
