// The numbers that a loss compares each row's logits with.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <optional>
#include <string>
#include "base/stored.hpp"
#include "base/word.hpp"
#include "data/mention.hpp"

namespace tamis::data {

// A tagger's targets. The last two are empty until the rows have been tokenized: see tasks::align_targets.
struct TaggedRows {
  std::vector<std::string> tags;  // the model's
  Ragged<Mention> entities;       // in order, by their types
  Ragged<Word> words;
  Ragged<float> ids;  // of each word's tag, or -1 if the model has none for it
};

class Targets {
 public:
  using LabelsOf = std::vector<int> (*)(std::span<const float> row);

  Targets() = default;
  // `values` is [rows, labels].
  Targets(std::size_t labels, Stored<float> values)
      : rows(labels == 0 ? 0 : values.size() / labels), width(labels), values_(std::move(values)) {}
  // Each row is 1 at its class and 0 elsewhere, and takes the same room for any number of classes.
  static Targets one_hot(std::size_t labels, Stored<std::uint32_t> classes);

  std::span<const float> row(std::size_t index) const {
    if (tagged) return tagged->ids[index];
    if (lone_one_.empty()) return values_.view(index * width, width);
    return std::span(lone_one_).subspan(width - 1 - classes_[index], width);
  }
  // How many answers the rows before this one have: one each, or one for each word. `index` may be `rows`.
  std::size_t start(std::size_t index) const { return tagged ? tagged->ids.start(index) : index; }
  // By `labels_of`; or the types of its entities.
  std::vector<int> labels(std::size_t index) const;

  double weight(std::size_t index) const { return weights.empty() ? 1 : weights[index]; }
  double mean_weight() const;

  // All the values of the rows, one row after another.
  Stored<float> flat() const;
  Targets subset(const RowList& indices) const;

  // A row that has only this label.
  void add_row(std::uint32_t id);

  std::size_t rows = 0;
  std::size_t width = 0;  // LabelSet::names.size()
  // The labels that a row counts for in a split. Null: rows are spread by their first value.
  LabelsOf labels_of = nullptr;
  Stored<float> weights;  // how much each row counts in training; empty: 1
  std::optional<TaggedRows> tagged;

 private:
  Stored<float> values_;
  Stored<std::uint32_t> classes_;
  std::vector<float> lone_one_;  // a 1 amid zeros, so that each class's row is a part of it
};

}  // namespace tamis::data
