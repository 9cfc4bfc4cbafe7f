#include "compress/transfer_text.hpp"

#include <string>
#include <string_view>

namespace tamis::compress {
namespace {

constexpr double kRecombinedShare = 0.75;  // of the rows
constexpr double kMaskedShare = 0.05;      // of the words
constexpr double kReplacedShare = 0.1;

using Words = std::vector<std::string_view>;

// Each keeps the space before it. Thai, Chinese and Japanese have no spaces, so each character is a word.
Words words_of(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\n'; };
  const auto is_unspaced = [&](std::size_t at) {
    const std::string_view lead = text.substr(at, 2);
    return (lead >= "\xE0\xB8" && lead < "\xE0\xBC") || (lead >= "\xE3" && lead < "\xEA");
  };
  Words words;
  std::size_t begin = 0;
  for (std::size_t at = 1; at <= text.size(); ++at) {
    if (at < text.size() && (is_space(text[at - 1]) || !(is_space(text[at]) || is_unspaced(at)))) continue;
    words.push_back(text.substr(begin, at - begin));
    begin = at;
  }
  return words;
}

class Mixer {
 public:
  Mixer(data::Texts rows, const text::Tokenizer& tokenizer) : rows_(std::move(rows)) {
    for (const char* spelling : {"[MASK]", "<mask>"}) {
      if (tokenizer.id(spelling)) mask_ = std::string(" ") + spelling;
    }
  }

  Text make(RandomKey key) const {
    const Text row = pick(key.fork("row"));
    std::optional<Text> other;
    if (key.fork("recombine").uniform() < kRecombinedShare) other = pick(key.fork("other"));
    // Of a pair, only one text changes, so that the two still have to do with each other.
    const bool second = row.second && key.fork("side").below(2) == 1;
    const auto side = [&](const Text& text) {
      return words_of(second && text.second ? *text.second : text.first);
    };
    Text made = row;
    std::string& changed = second ? *made.second : made.first;
    changed.clear();
    Words words = side(row);
    const auto at_least_half = [&](const Words& all, const char* name) {
      return all.size() - key.fork(name).below(all.size() / 2 + 1);
    };
    if (other) words.resize(at_least_half(words, "beginning"));
    append(changed, words, key.fork("first"));
    if (!other) return made;
    words = side(*other);
    append(changed, std::span(words).last(at_least_half(words, "end")), key.fork("second"));
    return made;
  }

 private:
  Text pick(RandomKey key) const { return rows_[key.below(rows_.size())]; }

  void append(std::string& text, std::span<const std::string_view> words, RandomKey key) const {
    for (std::size_t i = 0; i < words.size(); ++i) {
      const RandomKey own = key.fork(i);
      const double draw = own.uniform();
      std::string_view word = words[i];
      Text donor;
      if (draw < kMaskedShare) {
        word = mask_;
      } else if (draw < kMaskedShare + kReplacedShare) {
        donor = pick(own.fork("row"));
        const Words others = words_of(donor.first);
        if (!others.empty()) word = others[own.fork("word").below(others.size())];
      }
      // A row's first word has no space of its own.
      const bool spaced = i == 0 || words[i].starts_with(' ');
      if (word.starts_with(' ')) word.remove_prefix(1);
      if (spaced && !text.empty() && !word.empty()) text += ' ';
      text += word;
    }
  }

  data::Texts rows_;
  std::string mask_;
};

}  // namespace

data::Texts make_transfer_text(const data::Texts& rows, std::size_t count, RandomKey key,
                               const text::Tokenizer& tokenizer) {
  return {count,
          [mixer = Mixer(rows, tokenizer), key](std::size_t row) { return mixer.make(key.fork(row)); }};
}

}  // namespace tamis::compress
