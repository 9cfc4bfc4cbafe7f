// How much each label's rows count in the loss.
#include <algorithm>

#include "base/errors.hpp"
#include "data/spelling.hpp"
#include "tasks/kind.hpp"
#include "tasks/labels.hpp"

namespace tamis::tasks {
namespace {

std::vector<float> balanced_weights(const Kind& kind, const data::Targets& targets) {
  std::vector<double> counts(targets.width);
  for (std::size_t row = 0; row < targets.rows; ++row)
    std::ranges::transform(counts, targets.row(row), counts.begin(), std::plus());
  const auto rows = static_cast<double>(targets.rows);
  const auto present =
      static_cast<double>(std::ranges::count_if(counts, [](double count) { return count > 0; }));
  std::vector<float> weights(targets.width, 1);
  for (std::size_t id = 0; id < counts.size(); ++id) {
    if (counts[id] <= 0 || counts[id] >= rows) continue;
    weights[id] = static_cast<float>(kind.balanced_weight(counts[id], rows, present));
  }
  return weights;
}

}  // namespace

std::vector<float> class_weights(std::string_view request, const data::LabelSet& labels,
                                 const data::Targets& targets) {
  std::vector<float> weights(labels.names.size(), 1);
  if (data::trimmed(request).empty()) return weights;
  const Kind& kind = kind_of(labels.task);
  if (kind.facts.info.per_word)
    refuse("@class_weights is for classes of whole texts, and not for a tagger; leave it out");
  if (!kind.facts.info.probabilities)
    refuse("@class_weights needs classes, but the task is {}; leave it out", kind.facts.info.name);
  if (data::folded(request) == "balanced") return balanced_weights(kind, targets);

  constexpr double kHeaviest = 1e6;
  const data::LabelIndex index(labels.names);
  std::vector<bool> given(weights.size());
  // Cut at each comma after an "=", and at the last "=" before it, so that a name may have either.
  for (std::string_view rest = data::trimmed(request); !rest.empty();) {
    const std::size_t end = std::min(rest.find(',', rest.find('=')), rest.size());
    const std::size_t equals = rest.rfind('=', end);
    if (equals == std::string_view::npos) {
      refuse("@class_weights has {}; give \"balanced\", or a list such as spam=5,ham=1", in_quotes(rest));
    }
    const std::string_view name = data::trimmed(rest.substr(0, equals));
    const std::string_view value = rest.substr(equals + 1, end - equals - 1);
    std::optional<std::size_t> id = index.by_name(name);
    if (!id) id = index.by_number(name);
    if (!id)
      refuse("@class_weights names {}, which is not one of {}", in_quotes(name), quoted_list(labels.names));
    if (given[*id]) refuse("@class_weights names {} twice; keep one", in_quotes(name));
    const double weight = data::parse_number(value).value_or(0);
    if (weight <= 0 || weight > kHeaviest) {
      refuse("@class_weights gives {} the weight {}; it must be a number above 0, up to a million",
             in_quotes(name), in_quotes(value));
    }
    weights[*id] = static_cast<float>(weight);
    given[*id] = true;
    rest = data::trimmed(rest.substr(std::min(end + 1, rest.size())));
  }
  return weights;
}

}  // namespace tamis::tasks
