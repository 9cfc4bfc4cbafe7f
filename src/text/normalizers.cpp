// BERT's normalizer, in one pass, and the plain replacements that follow a SentencePiece one.
#include "text/normalizers.hpp"

#include <algorithm>
#include <utility>

namespace tamis::text {
namespace {

// 0x2B920 is as `tokenizers` has it; Unicode's block starts at 0x2B820.
bool is_ideograph(char32_t c) {
  return (c >= 0x4E00 && c <= 0x9FFF) || (c >= 0x3400 && c <= 0x4DBF) || (c >= 0xF900 && c <= 0xFAFF) ||
         (c >= 0x20000 && c <= 0x2A6DF) || (c >= 0x2A700 && c <= 0x2B81F) || (c >= 0x2B920 && c <= 0x2CEAF) ||
         (c >= 0x2F800 && c <= 0x2FA1F);
}

class BertPass {
 public:
  BertPass(BertRules rules, AlignedText& out) : rules_(rules), out_(&out) {}

  void run(const AlignedView& in) {
    for (std::size_t at = 0; at < in.text.size();) {
      const Char c = char_at(in.text, at);
      take(c.code, in.origin(at, at + c.size));
      at += c.size;
    }
    flush_marks();
  }

 private:
  void take(char32_t c, Span origin) {
    if (c >= ' ' && c < 0x7F && marks_.empty()) {
      out_->append(rules_.lower && c >= 'A' && c <= 'Z' ? static_cast<char32_t>(c - 'A' + 'a') : c, origin);
      return;
    }
    if (rules_.clean && CharClasses(c).has(CharClass::control)) return;
    if (rules_.clean && is_space(c)) c = ' ';
    const bool apart = rules_.cjk && is_ideograph(c);
    if (apart) unaccent(' ', origin);
    unaccent(c, origin);
    if (apart) unaccent(' ', origin);
  }

  void unaccent(char32_t c, Span origin) {
    if (!rules_.unaccent) {
      write(c, origin);
      return;
    }
    const Expansion parts = decompose(c);
    for (const char32_t part : parts.chars()) {
      const CharClasses classes(part);
      const bool combines = classes.has(CharClass::combines);
      if (!combines) flush_marks();
      if (classes.has(CharClass::accent)) continue;
      if (combines) {
        marks_.push_back(part);
        mark_origins_.push_back(origin);
      } else {
        write(part, origin);
      }
    }
  }

  // Some marks are not accents, and decomposition sorts those. Their origins stay in the text's order.
  void flush_marks() {
    if (marks_.empty()) return;
    std::stable_sort(marks_.begin(), marks_.end(),
                     [](char32_t a, char32_t b) { return combining_class(a) < combining_class(b); });
    for (std::size_t i = 0; i < marks_.size(); ++i) write(marks_[i], mark_origins_[i]);
    marks_.clear();
    mark_origins_.clear();
  }

  void write(char32_t c, Span origin) {
    const Expansion cased = rules_.lower ? lower_case(c) : Expansion{{c}, 1};
    for (const char32_t part : cased.chars()) out_->append(part, origin);
  }

  BertRules rules_;
  AlignedText* out_;
  std::vector<char32_t> marks_;
  std::vector<Span> mark_origins_;
};

}  // namespace

Normalizer replace_normalizer(std::string pattern, std::string content, bool whole_run) {
  return [pattern = std::move(pattern), content = std::move(content), whole_run](const AlignedView& in,
                                                                                 AlignedText& out) {
    std::size_t done = 0;
    for (std::size_t at = in.text.find(pattern); at != std::string::npos; at = in.text.find(pattern, done)) {
      out.append(in.slice(done, at));
      done = at + pattern.size();
      while (whole_run && done < in.text.size() && in.text[done] == pattern.back()) ++done;
      out.append(content, in.origin(done - 1));
    }
    out.append(in.slice(done, in.text.size()));
  };
}

Normalizer bert_normalizer(BertRules rules) {
  return [rules](const AlignedView& in, AlignedText& out) { BertPass(rules, out).run(in); };
}

Normalizer blank_normalizer(std::string content) {
  return [content = std::move(content)](const AlignedView& in, AlignedText& out) {
    for (std::size_t at = 0, end = 0; at < in.text.size(); at = end) {
      const Char c = char_at(in.text, at);
      end = std::max(skip_spaces(in.text, at), at + c.size);
      if (end > at + c.size || c.code == '\n' || c.code == '\r' || c.code == '\t') {
        out.append(content, in.origin(end - 1));
      } else {
        out.append(in.slice(at, end));
      }
    }
  };
}

Normalizer strip_normalizer(bool left, bool right) {
  return [left, right](const AlignedView& in, AlignedText& out) {
    const std::size_t begin = left ? skip_spaces(in.text, 0) : 0;
    const std::size_t end = right ? skip_spaces_back(in.text, in.text.size()) : in.text.size();
    if (begin < end) out.append(in.slice(begin, end));
  };
}

}  // namespace tamis::text
