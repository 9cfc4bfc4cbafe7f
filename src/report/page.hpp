// Puts a page's markup, style, script and data into one HTML document.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace tamis::report {

// All of these are our own text. Users' text enters a page only as data.
struct PageParts {
  std::string_view title;
  std::string_view body;
  std::string_view style;                 // follows base.css
  std::vector<std::string_view> scripts;  // follow base.js, which gives them `data`
};

std::string make_page(const PageParts& parts, const Json& data);

// The beginning of a text, which bounds a page's size. `mark` shows that it was cut.
std::string excerpt(std::string_view text, std::size_t bytes = 400, const char* mark = "…");

}  // namespace tamis::report
