// Explanations as JSON, and the page that shows them.
#include <cmath>
#include <nlohmann/json.hpp>

#include "report/page.hpp"
#include "report/pages.hpp"
#include "tamis/inspect.hpp"

namespace tamis {
namespace {

// JSON's numbers are doubles, which would print a float's rounding error.
double few_digits(float value) { return std::round(static_cast<double>(value) * 1e8) / 1e8; }

// What lies between two words is long only where the model did not read it.
std::string abridged(std::string_view plain) { return report::excerpt(plain, 200, "\u2026 "); }

Json attributed(const char* key, std::string_view spelling, const Offset& offset, float value) {
  Json object{{key, spelling}, {"attribution", few_digits(value)}};
  if (offset.text != Offset::kSpecial)
    object.update({{"segment", offset.text}, {"start", offset.begin}, {"stop", offset.end}});
  return object;
}

Json explanation_data(const Explanation& explanation) {
  Json words = Json::array();
  Json parts = Json::array();
  const auto add_text = [&](std::int32_t segment, std::string_view source) {
    Json& own = parts.emplace_back(Json::array());
    std::size_t done = 0;
    for (const auto& [offset, value] : explanation.words) {
      if (offset.text != segment) continue;
      const std::string_view word = source.substr(offset.begin, offset.end - offset.begin);
      words.push_back(attributed("text", word, offset, value));
      if (offset.begin > done) own.push_back({{"text", abridged(source.substr(done, offset.begin - done))}});
      own.push_back({{"text", word}, {"attribution", few_digits(value)}});
      done = offset.end;
    }
    if (done < source.size()) own.push_back({{"text", abridged(source.substr(done))}});
  };
  add_text(0, explanation.text.first);
  if (explanation.text.second) add_text(1, *explanation.text.second);
  Json tokens = Json::array();
  for (const Token& token : explanation.tokens)
    tokens.push_back(
        attributed("token", token.spelling, token.offset, explanation.token_attributions[tokens.size()]));
  return {{"label", explanation.label},
          {"score", few_digits(explanation.score)},
          {"baseline_score", few_digits(explanation.baseline_score)},
          {"gap", few_digits(explanation.gap)},
          {"gap_is_large", explanation.gap_is_large()},
          {"steps", explanation.steps},
          {"logits", explanation.logits},
          {"truncated", explanation.truncated},
          {"words", words},
          {"tokens", tokens},
          {"parts", parts}};
}

}  // namespace

std::string explanation_json(const Explanation& explanation) {
  return explanation_data(explanation).dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

std::string explanation_page(std::span<const Explanation> explanations, const std::string& model) {
  Json rows = Json::array();
  for (const Explanation& explanation : explanations) {
    Json& row = rows.emplace_back(explanation_data(explanation));
    row.erase("tokens");
    row.erase("words");
  }
  const std::string style = std::string(report::kHighlightCss).append(report::kExplanationCss);
  return report::make_page(
      {"Explanations", report::kExplanationHtml, style, {report::kHighlightJs, report::kExplanationJs}},
      {{"model", model}, {"rows", rows}});
}

}  // namespace tamis
