#include "report/page.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "report/pages.hpp"
#include "text/unicode.hpp"

namespace tamis::report {
namespace {

// With no "<", nothing in it can end its script element or open a comment.
std::string script_safe(const Json& data) {
  std::string safe;
  for (const char c : data.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace)) {
    if (c == '<') {
      safe += "\\u003c";
    } else {
      safe += c;
    }
  }
  return safe;
}

}  // namespace

std::string make_page(const PageParts& parts, const Json& data) {
  return fmt::format(fmt::runtime(kFrameHtml), fmt::arg("title", parts.title), fmt::arg("body", parts.body),
                     fmt::arg("style", fmt::format("{}{}", kBaseCss, parts.style)),
                     fmt::arg("data", script_safe(data)),
                     fmt::arg("script", fmt::format("{}{}", kBaseJs, fmt::join(parts.scripts, ""))));
}

std::string excerpt(std::string_view text, std::size_t bytes, const char* mark) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && text::is_continuation(text[bytes])) --bytes;
  return std::string(text.substr(0, bytes)) + mark;
}

}  // namespace tamis::report
