#include "data/targets.hpp"

#include <numeric>
#include <set>

namespace tamis::data {

Targets Targets::one_hot(std::size_t labels, Stored<std::uint32_t> classes) {
  Targets targets(labels, {});
  targets.rows = classes.size();
  targets.classes_ = std::move(classes);
  targets.lone_one_.resize(2 * labels - 1);
  targets.lone_one_[labels - 1] = 1;
  return targets;
}

std::vector<int> Targets::labels(std::size_t index) const {
  if (tagged) {
    std::set<int> types;
    for (const Mention& entity : tagged->entities[index]) types.insert(static_cast<int>(entity.label));
    return {types.begin(), types.end()};
  }
  if (labels_of == nullptr) return {};
  return lone_one_.empty() ? labels_of(row(index)) : std::vector{static_cast<int>(classes_[index])};
}

double Targets::mean_weight() const {
  return weights.empty() ? 1
                         : std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(rows);
}

Stored<float> Targets::flat() const {
  Stored<float> values = values_;
  for (std::size_t index = 0; index < classes_.size(); ++index) values.append(row(index));
  return values;
}

Targets Targets::subset(const RowList& indices) const {
  Targets part = *this;
  part.rows = indices.size();
  part.values_ = values_.subset(indices, width);
  part.classes_ = classes_.subset(indices);
  part.weights = weights.subset(indices);
  if (tagged) {
    part.tagged = {tagged->tags, tagged->entities.subset(indices), tagged->words.subset(indices),
                   tagged->ids.subset(indices)};
  }
  return part;
}

void Targets::add_row(std::uint32_t id) {
  if (lone_one_.empty()) {
    values_.grow(width);
    values_.edit(rows * width + id) = 1;
  } else {
    classes_.push_back(id);
  }
  ++rows;
}

}  // namespace tamis::data
