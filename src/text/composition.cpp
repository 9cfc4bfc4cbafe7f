// Unicode's normalization form C: decompose, sort the marks, and compose again.
#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "text/normalizers.hpp"

namespace tamis::text {
namespace {

struct Part {
  char32_t code;
  int rank;  // its combining class
  Span origin;
};

// No character below this is changed, or joins the one before it.
constexpr char32_t kFirstMark = 0x300;

void sort_marks(std::vector<Part>& parts) {
  for (auto run = parts.begin(); run != parts.end();) {
    const auto end = std::find_if(run + 1, parts.end(), [](const Part& part) { return part.rank == 0; });
    if (!std::ranges::is_sorted(run, end, {}, &Part::rank)) {
      // The origins stay in the text's order.
      std::vector<Part> sorted(run, end);
      std::ranges::stable_sort(sorted, {}, &Part::rank);
      std::ranges::transform(sorted, std::span(run, end), run, [](const Part& moved, const Part& there) {
        return Part{moved.code, moved.rank, there.origin};
      });
    }
    run = end;
  }
}

// A composed character stands for all the bytes of its parts.
void compose_all(std::vector<Part>& parts) {
  std::size_t kept = 0;
  Part* starter = nullptr;
  for (const Part part : parts) {
    const bool reaches =
        starter != nullptr && (starter == &parts[kept - 1] || parts[kept - 1].rank < part.rank);
    if (const char32_t whole = reaches ? compose(starter->code, part.code) : 0) {
      starter->code = whole;
      parts[kept - 1].origin.end = part.origin.end;
      continue;
    }
    parts[kept++] = part;
    if (part.rank == 0) starter = &parts[kept - 1];
  }
  parts.resize(kept);
}

void write_normalized(const AlignedView& in, std::vector<Part>& parts, AlignedText& out) {
  parts.clear();
  for (std::size_t at = 0; at < in.text.size(); at += char_at(in.text, at).size) {
    const Expansion pieces = decompose(char_at(in.text, at).code);
    for (const char32_t code : pieces.chars())
      parts.push_back(
          {code, CharClasses(code).has(CharClass::combines) ? combining_class(code) : 0, in.origin(at)});
  }
  sort_marks(parts);
  compose_all(parts);
  std::string text;
  for (const Part& part : parts) text += to_utf8(part.code);
  // Marks may have moved and come back.
  if (text == in.text) return out.append(in);
  for (const Part& part : parts) out.append(part.code, part.origin);
}

}  // namespace

Normalizer nfc_normalizer() {
  return [](const AlignedView& in, AlignedText& out) {
    std::vector<Part> parts;
    for (std::size_t at = 0, end = 0; at < in.text.size(); at = end) {
      const Char first = char_at(in.text, at);
      end = at + first.size;
      while (end < in.text.size() && char_at(in.text, end).code >= kFirstMark)
        end += char_at(in.text, end).size;
      if (first.code < kFirstMark && end == at + first.size) {
        out.append(first.code, in.origin(at));
      } else {
        write_normalized(in.slice(at, end), parts, out);
      }
    }
  };
}

}  // namespace tamis::text
