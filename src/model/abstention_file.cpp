#include "model/abstention_file.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "formats/safetensors.hpp"

namespace tamis::model {
namespace {

constexpr std::string_view kKnownTextsVersion = "1";

KnownTexts read_known_texts(const fs::path& path, Index rows) {
  auto file = formats::Checkpoint::open_file(path);
  file.require_version(kKnownTextsVersion);
  file.verify();
  const auto read = [&](std::string_view name, Index count) {
    const formats::StoredTensor* tensor = file.find(name);
    if (tensor == nullptr || tensor->dtype != DType::f32 || tensor->shape.size() != 2 ||
        tensor->shape[0] != count || tensor->bytes.empty())
      refuse_damaged(path.string(), fmt::format("{} is missing or has another shape", name));
    Vectors vectors = Vectors::zeros(count, tensor->shape[1]);
    file.read(tensor->bytes, reinterpret_cast<std::byte*>(vectors.values.data()));
    if (!std::ranges::all_of(vectors.values, [](float value) { return std::isfinite(value); }))
      refuse_damaged(path.string(), "it holds NaN or infinity");
    return vectors;
  };
  KnownTexts known{read("centre", 1).values, read("vectors", rows)};
  if (std::ssize(known.centre) != known.vectors.width) refuse_damaged(path.string(), "its widths differ");
  return known;
}

}  // namespace

Abstention read_abstention(const JsonFields& rule, const fs::path& folder) {
  const auto number = [&](std::string_view key, double most) {
    const double value = rule.number(key).value_or(-1);
    if (value < 0 || value > most) refuse("{}: abstention needs a {} from 0 to {}", rule.where(), key, most);
    return value;
  };
  Abstention abstention{{.accuracy = number("accuracy", 1),
                         .least_score = static_cast<float>(number("least_score", 1)),
                         .most_novelty = static_cast<float>(number("most_novelty", 2)),
                         .known_rows = static_cast<std::int64_t>(number("known_rows", 1e9))}};
  if (const Index rows = abstention.rule.known_rows; rows > 0)
    abstention.known = std::make_shared<const KnownTexts>(read_known_texts(folder / kKnownTextsFile, rows));
  return abstention;
}

Json write_abstention(const Abstention& abstention, const fs::path& folder) {
  if (const auto& known = abstention.known) {
    const Index width = known->vectors.width;
    const std::vector<formats::TensorSpec> specs{{"centre", DType::f32, {1, width}},
                                                 {"vectors", DType::f32, {known->vectors.size(), width}}};
    formats::SafetensorsWriter writer(folder / kKnownTextsFile, specs,
                                      {{"format_version", std::string(kKnownTextsVersion)}});
    writer.write(std::as_bytes(std::span(known->centre)));
    writer.write(std::as_bytes(std::span(known->vectors.values)));
    writer.commit();
  }
  const AbstentionInfo& rule = abstention.rule;
  return {{"accuracy", rule.accuracy},
          {"least_score", rule.least_score},
          {"most_novelty", rule.most_novelty},
          {"known_rows", rule.known_rows}};
}

}  // namespace tamis::model
