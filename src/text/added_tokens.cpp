// Leftmost, longest matching of added tokens, and their rules about neighbours.
#include "text/added_tokens.hpp"

#include <algorithm>
#include <utility>

namespace tamis::text {

AddedTokenFinder::AddedTokenFinder(std::vector<AddedToken> tokens) : tokens_(std::move(tokens)) {
  std::erase_if(tokens_, [](const AddedToken& token) { return token.content.empty(); });
  for (const AddedToken& token : tokens_) {
    contents_.add(token.content, contents_.id_limit(), "added tokens");
    first_bytes_.set(static_cast<unsigned char>(token.content[0]));
  }
  contents_.index();
}

const AddedToken* AddedTokenFinder::longest_at_start(std::string_view text) const {
  const AddedToken* found = nullptr;
  TokenHash hash;
  for (std::size_t size = 1; size <= std::min(text.size(), longest()); ++size) {
    hash.add(text[size - 1]);
    const std::int32_t place = contents_.find(hash, {}, text.substr(0, size));
    if (place != kNoToken) found = &tokens_[place];
  }
  return found;
}

std::optional<Piece> AddedTokenFinder::next(std::string_view text, std::size_t& search,
                                            std::size_t done) const {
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

}  // namespace tamis::text
