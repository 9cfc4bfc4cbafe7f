// Finds the tokens that are matched whole in a text, before it is split into words.
#pragma once

#include <bitset>
#include <optional>
#include <string>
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
  explicit AddedTokenFinder(std::vector<AddedToken> tokens);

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
  std::optional<Piece> next(std::string_view text, std::size_t& search, std::size_t done) const;
  const AddedToken* longest_at_start(std::string_view text) const;

  std::vector<AddedToken> tokens_;
  Vocabulary contents_;  // ids are places in tokens_
  std::bitset<256> first_bytes_;
};

}  // namespace tamis::text
