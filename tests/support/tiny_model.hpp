// A tiny BERT with random weights, and rows that it can learn.
#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "formats/safetensors.hpp"
#include "model/network.hpp"
#include "support/scratch.hpp"

namespace tamis::test {

inline void write_random_weights(const model::Network& network, const fs::path& file) {
  std::vector<formats::TensorSpec> specs;
  std::vector<float> values;
  for (const model::TensorEntry& entry : network.tensors().entries()) {
    for (const std::string& name : entry.names) specs.push_back({name, DType::f32, entry.part_shape()});
    for (Index i = 0; i < entry.size(); ++i) {
      const double noise = 0.2 * RandomKey(3).fork(values.size()).normal();
      values.push_back(static_cast<float>(entry.role == model::Role::gain ? 1 + noise : noise));
    }
  }
  formats::SafetensorsWriter writer(file, specs);
  writer.write(std::as_bytes(std::span(values)));
  writer.commit();
}

inline fs::path write_tiny_model(const Scratch& scratch, int layers = 2) {
  constexpr std::string_view kConfig = R"({"model_type": "bert", "vocab_size": 13, "hidden_size": 16,
      "num_attention_heads": 2, "intermediate_size": 24, "max_position_embeddings": 32,
      "initializer_range": 0.3})";
  scratch.write("base/vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\ngood\nbad\na\nb\nc\nd\ne\nunused\n");
  Json json = Json::parse(kConfig);
  json["num_hidden_layers"] = layers;
  fs::path folder = scratch.write("base/config.json", json.dump()).parent_path();
  const JsonFields fields(json, "config");
  const model::Network network(model::kBert, model::kBert.read_config(model::ConfigReader(fields)),
                               std::nullopt, 0);
  write_random_weights(network, folder / formats::kWeightsFile);
  return folder;
}

// Each text is some letters and one word that gives its label away.
inline fs::path write_tiny_rows(const Scratch& scratch, int rows, std::uint64_t seed = 0) {
  std::string csv = "text,label\n";
  for (int row = 0; row < rows; ++row) {
    const RandomKey key = RandomKey(seed).fork(row);
    for (std::uint64_t word = 0; word <= key.below(9); ++word)
      csv += fmt::format("{} ", "abcde"[key.fork(word).below(5)]);
    csv += row % 2 == 0 ? "good,yes\n" : "bad,no\n";
  }
  return scratch.write(fmt::format("rows-{}.csv", seed), csv);
}

}  // namespace tamis::test
