// A message that names options, for each front end to spell in its own way.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace tamis {

// What a front end calls an option such as "batch_size". Empty if its users cannot set that option.
using Wording = std::function<std::string(std::string_view option)>;

// The command line's wording: "--batch-size".
inline std::string flag_of(std::string_view option) {
  std::string flag = "--" + std::string(option);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

class MarkedText {
 public:
  // "@batch_size" names an option, and "@@" is a plain @. Between "@[" and "@]" is advice that is left out
  // for a front end that lacks its option.
  explicit MarkedText(std::string marked) : marked_(std::move(marked)) {}

  // Text that names no option, whatever it holds.
  static MarkedText plain(std::string_view text) {
    std::string marked;
    for (const char c : text) marked.append(c == '@' ? 2 : 1, c);
    return MarkedText(std::move(marked));
  }

  const std::string& marked() const { return marked_; }

  std::string text(const Wording& wording = flag_of) const {
    std::string text;
    std::size_t advice = 0;
    bool lacking = false;
    for (std::size_t at = 0; at < marked_.size(); ++at) {
      if (marked_[at] != '@' || marked_[++at] == '@') {
        text += marked_[at];
      } else if (marked_[at] == '[') {
        advice = text.size();
        lacking = false;
      } else if (marked_[at] == ']') {
        if (lacking) text.resize(advice);
      } else {
        const std::string option = marked_.substr(at, marked_.find_first_not_of(kNameLetters, at) - at);
        const std::string word = wording(option);
        lacking = lacking || word.empty();
        text += word.empty() ? option : word;
        at += option.size() - 1;
      }
    }
    return text;
  }

 private:
  static constexpr const char* kNameLetters = "abcdefghijklmnopqrstuvwxyz0123456789_";

  std::string marked_;
};

}  // namespace tamis
