#include "data/literal.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "data/json_row.hpp"
#include "data/limits.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

constexpr std::string_view kLiteralSpace = " \t\r\n";

// Calls whose arguments are the items, and calls that wrap one value and may add settings such as dtype.
constexpr std::string_view kListingCalls =
    "c list dict WrappedArray ArraySeq ArrayBuffer List Seq Set Vector";
constexpr std::string_view kWrappingCalls =
    "array tensor set frozenset tuple Counter OrderedDict dict_keys character integer numeric logical";

// The name in front of the bracket, if `text` starts with a call that is known.
std::string_view call_at(std::string_view text) {
  constexpr std::size_t kLongestCall = 24;
  const std::size_t bracket = text.substr(0, kLongestCall).find('(');
  if (bracket == std::string_view::npos) return {};
  const std::string_view name = text.substr(0, bracket);
  if (name.find_first_of(" ,") != std::string_view::npos) return {};
  const bool known = is_one_of(name, kListingCalls) || is_one_of(name, kWrappingCalls) ||
                     name.starts_with("np.") || name.starts_with("numpy.");
  return known ? name : std::string_view();
}

bool is_quote_mark(char c) { return c == '"' || c == '\''; }

// Each method returns false if the text is not well formed.
class LiteralParser {
 public:
  explicit LiteralParser(std::string_view text) : rest_(text) {}

  bool whole(Literal& value) { return read(value, '\0', 0) && rest_.empty(); }

 private:
  char next() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kLiteralSpace), rest_.size()));
    return rest_.empty() ? '\0' : rest_.front();
  }

  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::optional<std::uint32_t> take_hex(std::size_t digits) {
    std::uint32_t code = 0;
    if (rest_.size() < digits ||
        std::from_chars(rest_.data(), rest_.data() + digits, code, 16).ptr != rest_.data() + digits)
      return std::nullopt;
    rest_.remove_prefix(digits);
    return code;
  }

  bool read_escape(std::string& text, bool bytes) {
    constexpr std::string_view kLetters = "nrtbf\\/\"'";
    constexpr std::string_view kMeanings = "\n\r\t\b\f\\/\"'";
    if (rest_.empty()) return false;
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    if (const std::size_t at = kLetters.find(letter); at != std::string_view::npos) {
      text += kMeanings[at];
      return true;
    }
    const std::size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    std::optional<std::uint32_t> code = digits > 0 ? take_hex(digits) : std::nullopt;
    if (!code) {
      text.append(1, '\\') += letter;
    } else if (bytes) {
      text += static_cast<char>(*code);
    } else {
      if (*code >= 0xD800 && *code < 0xDC00 && take("\\u")) {
        const std::uint32_t low = take_hex(4).value_or(0);
        if (low < 0xDC00 || low > 0xDFFF) return false;
        code = 0x10000 + ((*code - 0xD800) << 10U) + (low - 0xDC00);
      }
      const auto character = static_cast<utf8proc_int32_t>(*code);
      if (!utf8proc_codepoint_valid(character)) return false;
      std::array<utf8proc_uint8_t, 4> encoded{};
      text.append(encoded.begin(), encoded.begin() + utf8proc_encode_char(character, encoded.data()));
    }
    return true;
  }

  bool read_string(Literal& value) {
    const bool bytes = take("b");
    take("u");
    const std::array stops{rest_.front(), '\\'};
    rest_.remove_prefix(1);
    value.kind = Literal::Kind::string;
    for (std::size_t end = 0; (end = rest_.find_first_of({stops.data(), 2})) != std::string_view::npos;) {
      const bool closes = rest_[end] != '\\';
      value.text += rest_.substr(0, end);
      rest_.remove_prefix(end + 1);
      if (closes) return !bytes || is_utf8(value.text);
      if (!read_escape(value.text, bytes)) break;
    }
    return false;
  }

  // A word may have spaces, and brackets of its own.
  bool read_word(Literal& value, char closer) {
    std::size_t end = 0;
    for (int open = 0; end < rest_.size(); ++end) {
      const char c = rest_[end];
      const bool ends_key = (closer == ')' && c == '=') ||
                            (closer == '}' && c == ':' &&
                             rest_.substr(0, end + 2).find_first_of(" \"'[{0123456789", end + 1) == end + 1);
      if (open == 0 && (c == ',' || c == closer || ends_key)) break;
      if (c == '(' || c == '[') ++open;
      if ((c == ')' || c == ']') && open > 0) --open;
    }
    value.text = trimmed(rest_.substr(0, end));
    rest_.remove_prefix(end);
    return end > 0;
  }

  // NumPy parts items with spaces alone, so a comma is needed only after a word.
  bool read_items(Literal& value, char closer, int depth) {  // NOLINT(misc-no-recursion)
    value.kind = Literal::Kind::list;
    while (next() != closer) {
      if (take(",")) continue;
      Literal& item = value.items.emplace_back();
      if (!read(item, closer, depth + 1)) return false;
      if (next() == (closer == '}' ? ':' : '=') && !item.is_nested()) {
        rest_.remove_prefix(1);
        item = {.key = std::move(item.text)};
        value.kind = Literal::Kind::object;
        if (!read(item, closer, depth + 1)) return false;
      } else if (closer == '}' && value.kind == Literal::Kind::object) {
        return false;
      }
      if (item.source.starts_with('(') && next() != ',' && next() != '(' && next() != closer) return false;
    }
    rest_.remove_prefix(1);
    return true;
  }

  bool read_call(Literal& value, std::string_view name, int depth) {  // NOLINT(misc-no-recursion)
    rest_.remove_prefix(name.size() + 1);
    Literal call;
    if (!read_items(call, ')', depth)) return false;
    const bool one_list =
        call.kind == Literal::Kind::list && call.items.size() == 1 && call.items[0].is_nested();
    if (is_one_of(name, kListingCalls) && !one_list) {
      // R marks a whole number with an L.
      for (Literal& item : call.items) {
        if (item.kind == Literal::Kind::word && item.text.ends_with('L') &&
            parse_number(item.text.substr(0, item.text.size() - 1)))
          item.text.pop_back();
      }
    } else if (is_one_of(name, "character integer numeric logical")) {
      if (call.items.size() != 1 || call.items[0].text != "0") return false;
      call = {.kind = Literal::Kind::list};
    } else if (!call.items.empty()) {
      call = Literal(std::move(call.items.front()));
    }
    call.key = std::move(value.key);
    value = std::move(call);
    return true;
  }

  bool read(Literal& value, char closer, int depth) {  // NOLINT(misc-no-recursion)
    const char first = next();
    if (rest_.empty() || depth > kMaxNesting + 1 || ++values_ > kMaxCellValues) return false;
    const std::string_view start = rest_;
    const std::size_t bracket = std::string_view("[({").find(first);
    bool good = false;
    if (bracket != std::string_view::npos) {
      rest_.remove_prefix(1);
      good = read_items(value, "])}"[bracket], depth);
    } else if (is_quote_mark(first) ||
               ((first == 'u' || first == 'b') && rest_.size() > 1 && is_quote_mark(rest_[1]))) {
      good = read_string(value);
    } else if (const std::string_view name = call_at(rest_); !name.empty()) {
      good = read_call(value, name, depth);
    } else {
      good = read_word(value, closer);
    }
    value.source = start.substr(0, start.size() - rest_.size());
    return good;
  }

  std::string_view rest_;
  std::size_t values_ = 0;
};

}  // namespace

bool Literal::is_null() const { return kind == Kind::word && is_one_of(text, "null NULL None nan NaN <NA>"); }

const Literal* Literal::find(std::string_view name) const {
  const auto found = std::ranges::find(items, name, &Literal::key);
  return kind == Kind::object && found != items.end() ? &*found : nullptr;
}

bool is_enclosed(std::string_view cell) {
  if (cell.ends_with(']')) return cell.starts_with('[');
  if (cell.ends_with('}')) return cell.starts_with('{');
  return cell.ends_with(')') && (cell.starts_with('(') || !call_at(cell).empty());
}

std::optional<Literal> parse_literal(std::string_view cell) {
  cell = trimmed(cell);
  Literal value;
  if (!is_enclosed(cell) || !LiteralParser(cell).whole(value)) return std::nullopt;
  return value;
}

std::string_view unwrapped(std::string_view cell) {
  const std::string_view name = cell.ends_with(')') ? call_at(cell) : std::string_view();
  if (name != "tensor" && name.find('.') == std::string_view::npos) return cell;
  const std::string_view inside = cell.substr(name.size() + 1, cell.size() - name.size() - 2);
  if (parse_number(inside) || is_one_of(inside, "True False nan")) return inside;
  const bool plain_string = inside.size() > 2 && is_quote_mark(inside.front()) &&
                            inside.find(inside.front(), 1) == inside.size() - 1 &&
                            inside.find('\\') == std::string_view::npos;
  return plain_string ? inside.substr(1, inside.size() - 2) : cell;
}

}  // namespace tamis::data
