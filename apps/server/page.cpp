// Puts the page into the frame that all of Tamis's pages share, and completes the OpenAPI document.
#include <fmt/core.h>

#include "server/pages.hpp"
#include "server/replies.hpp"
#include "tamis/system.hpp"
#include "tamis/task.hpp"

namespace tamis::server {
namespace {

std::string replaced(std::string_view text, std::string_view old_part, std::string_view new_part) {
  return std::string(text).replace(text.find(old_part), old_part.size(), new_part);
}

}  // namespace

std::string trial_page() {
  // The frame forbids all requests. This page may call the server that it came from.
  const std::string frame =
      replaced(kFrameHtml, "default-src 'none'", "default-src 'none'; connect-src 'self'");
  return fmt::format(
      fmt::runtime(frame), fmt::arg("title", "Try a text"), fmt::arg("body", kTrialHtml),
      fmt::arg("style", fmt::format("{}{}{}{}", kBaseCss, kHighlightCss, kEntitiesCss, kTrialCss)),
      fmt::arg("data", "null"),
      fmt::arg("script", fmt::format("{}{}{}{}", kBaseJs, kHighlightJs, kEntitiesJs, kTrialJs)));
}

std::string openapi_document() {
  std::string tasks;
  for (const auto& [name, task] : task_names()) tasks.append(tasks.empty() ? "" : R"(", ")").append(name);
  return replaced(replaced(kOpenapiJson, "{version}", version()), "{tasks}", tasks);
}

}  // namespace tamis::server
