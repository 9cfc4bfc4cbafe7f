// The replies that hold embeddings, similarities and ranks.
#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "server/replies.hpp"

namespace tamis::server {
namespace {

std::vector<float> vector_of(const Answer& answer, const Call& call) {
  const auto& embedding = std::get<Embedding>(answer);
  std::vector<float> values = embedding.values;
  if (call.dimensions > 0) values.resize(call.dimensions);
  if (!call.normalize) return values;
  const double length = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  const double scale = !*call.normalize ? embedding.norm : length > 0 ? 1 / length : 1;
  for (float& value : values) value = static_cast<float>(value * scale);
  return values;
}

std::string vector_json(const std::vector<float>& values, bool base64) {
  if (!base64) return fmt::format("[{}]", fmt::join(values, ","));
  const std::size_t bytes = values.size() * sizeof(float);
  std::vector<unsigned char> digits(4 * ((bytes + 2) / 3) + 1);
  EVP_EncodeBlock(digits.data(), reinterpret_cast<const unsigned char*>(values.data()),
                  static_cast<int>(bytes));
  return fmt::format(R"("{}")", reinterpret_cast<const char*>(digits.data()));
}

}  // namespace

std::string embeddings_body(std::span<const Answer> answers, const Call& call) {
  std::vector<std::string> items;
  for (const Answer& answer : answers)
    items.push_back(vector_json(vector_of(answer, call), /*base64=*/false));
  return listed(items);
}

std::string openai_body(std::span<const Answer> answers, const Call& call, const std::string& name,
                        int tokens) {
  std::vector<std::string> items;
  for (const Answer& answer : answers) {
    items.push_back(fmt::format(R"({{"object":"embedding","embedding":{},"index":{}}})",
                                vector_json(vector_of(answer, call), call.base64), items.size()));
  }
  return fmt::format(
      R"({{"object":"list","data":{0},"model":{1},"usage":{{"prompt_tokens":{2},"total_tokens":{2}}}}})",
      listed(items), json_string(name), tokens);
}

std::string similarities_body(std::span<const Answer> answers, const Call& call) {
  const std::vector<float> source = vector_of(answers.front(), call);
  std::vector<float> cosines;
  for (const Answer& answer : answers.subspan(1)) {
    const std::vector<float> other = vector_of(answer, call);
    cosines.push_back(
        static_cast<float>(std::inner_product(source.begin(), source.end(), other.begin(), 0.0)));
  }
  return vector_json(cosines, /*base64=*/false);
}

std::string ranks_body(std::span<const Answer> answers, const Call& call, const ModelInfo& model) {
  // Sorted by logit, since sigmoids round to 1.
  std::vector<std::pair<float, std::size_t>> ranks;
  for (const Answer& answer : answers) {
    const std::vector<float>& logits = std::get<Prediction>(answer).logits;
    ranks.emplace_back(logits.back() - (logits.size() == 2 ? logits.front() : 0), ranks.size());
  }
  std::ranges::stable_sort(ranks, std::greater(), [](const auto& rank) { return rank.first; });
  if (call.top_k > 0 && call.top_k < std::ssize(ranks)) ranks.resize(call.top_k);
  std::vector<std::string> items;
  for (const auto& [logit, index] : ranks) {
    const auto sigmoid = static_cast<float>(1 / (1 + std::exp(-logit / model.temperature)));
    items.push_back(
        fmt::format(R"({{"index":{},{}"score":{}}})", index,
                    call.echoed.empty() ? "" : R"("text":)" + json_string(call.echoed[index]) + ",",
                    call.scores == Scores::logits ? logit : sigmoid));
  }
  return listed(items);
}

}  // namespace tamis::server
