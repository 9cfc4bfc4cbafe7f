// The data of the attention page.
#include <openssl/evp.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "report/page.hpp"
#include "report/pages.hpp"
#include "tamis/inspect.hpp"
#include "text/unicode.hpp"

namespace tamis {
namespace {

// A byte for each weight, in Base64. It holds the square root, which leaves small weights more levels.
std::string packed_weights(std::span<const float> weights) {
  std::vector<unsigned char> levels;
  levels.reserve(weights.size());
  for (const float weight : weights)
    levels.push_back(static_cast<unsigned char>(std::lround(255 * std::sqrt(weight))));
  std::string text((levels.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), levels.data(),
                  static_cast<int>(levels.size()));
  return text;
}

// The user's own characters, since a vocabulary may spell them as bytes or in lower case.
std::string shown_token(const Text& text, const Token& token) {
  constexpr std::size_t kLongest = 100;
  const Offset& offset = token.offset;
  if (offset.text == Offset::kSpecial || text.tokens || offset.end - offset.begin > kLongest)
    return token.spelling;
  const std::string own = (offset.text == 1 && text.second ? *text.second : text.first)
                              .substr(offset.begin, offset.end - offset.begin);
  const std::size_t begin = text::skip_spaces(own, 0);
  if (begin == own.size()) return "\u2423";
  return (token.spelling.starts_with("##") ? "##" : "") + own.substr(begin);
}

}  // namespace

std::string attention_page(const Attention& attention, const std::string& model) {
  Json tokens = Json::array();
  // As in the token types of BERT, the special tokens before the second text count with the first.
  int side = 0;
  for (const Token& token : attention.tokens) {
    side = std::max(side, token.offset.text);
    tokens.push_back({{"text", shown_token(attention.text, token)},
                      {"spelling", token.spelling},
                      {"special", token.offset.text == Offset::kSpecial},
                      {"side", side}});
  }
  return report::make_page(
      {"Attention", report::kAttentionHtml, report::kAttentionCss, {report::kAttentionJs}},
      {{"model", model},
       {"layers", attention.layers},
       {"heads", attention.heads},
       {"truncated", attention.truncated},
       {"tokens", tokens},
       {"weights", packed_weights(attention.weights)}});
}

}  // namespace tamis
