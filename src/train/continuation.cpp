#include "train/continuation.hpp"

#include <algorithm>
#include <cctype>

#include "data/label_cells.hpp"
#include "infer/evaluation.hpp"

namespace tamis::training {
namespace {

bool same_name(std::string_view one, std::string_view other) {
  return std::ranges::equal(
      one, other, [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); });
}

bool has_same_head(const TrainOptions& options, const data::LabelSet& found, const model::Settings& base) {
  return base.head && base.task == found.task && options.head.value_or(*base.head) == *base.head;
}

}  // namespace

std::optional<data::LabelSet> continued_labels(const TrainOptions& options, const data::LabelSet& found,
                                               const model::Settings& base) {
  if (!has_same_head(options, found, base)) return std::nullopt;
  const auto in_base = [&](const std::string& name) {
    return std::ranges::any_of(base.labels, [&](const std::string& known) { return same_name(name, known); });
  };
  const auto is_id = [&](const std::string& name) {
    return name == std::to_string(&name - found.names.data());
  };
  const bool same_count = found.names.size() == base.labels.size();
  data::LabelSet own = infer::label_set(base);
  own.separator = found.separator;
  if (same_count && (!own.named || std::ranges::equal(found.names, base.labels, same_name))) return found;
  const TaskInfo& task = describe_task(found.task);
  if (!task.probabilities) return same_count ? std::optional(found) : std::nullopt;
  // The user has fixed an order, and it is not the base model's.
  if (!options.label_names.empty() ||
      (!options.positive.empty() && !same_name(options.positive, base.labels.back()))) {
    return std::nullopt;
  }
  // Where the base model's names are numbers, the data's numbers are names too.
  const bool ids =
      std::ranges::all_of(found.names, is_id) && !data::LabelIndex(base.labels).names_are_numbers();
  if (same_count && ids) return own;
  const bool subset = task.exclusive && !ids;
  return (same_count || subset) && std::ranges::all_of(found.names, in_base) ? std::optional(own)
                                                                             : std::nullopt;
}

std::vector<std::optional<std::size_t>> shared_labels(const TrainOptions& options,
                                                      const data::LabelSet& found,
                                                      const model::Settings& base) {
  const model::Settings changed{.head = base.head, .task = base.task, .labels = found.names};
  if (!has_same_head(options, found, base) || !describe_task(found.task).probabilities || base.is_tagger() ||
      changed.outputs() != std::ssize(found.names))
    return {};
  const data::LabelIndex index(base.labels);
  std::vector<std::optional<std::size_t>> ids;
  for (const std::string& name : found.names) ids.push_back(index.by_name(name));
  // A name or two in common, such as "neutral" or "other", may be chance.
  const std::size_t shared = std::ranges::count_if(ids, &std::optional<std::size_t>::has_value);
  // Numbers that are not all there may be counted from another start.
  if (2 * shared <= std::min(ids.size(), base.labels.size()) ||
      (index.names_are_numbers() && shared < base.labels.size()))
    ids.clear();
  return ids;
}

}  // namespace tamis::training
