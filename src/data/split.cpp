#include "data/split.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "base/errors.hpp"
#include "base/random.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

using Rows = std::vector<std::size_t>;

RandomKey hash_letters(RandomKey key, std::string_view text) {
  while (!text.empty()) {
    const char32_t character = take_character(text);
    if (is_blank(character)) continue;
    // Through upper case, so that both of Greek's small sigmas are one letter.
    const auto letter = utf8proc_tolower(utf8proc_toupper(static_cast<utf8proc_int32_t>(character)));
    key = key.fork(static_cast<std::uint64_t>(letter));
  }
  return key;
}

std::uint64_t ids_fingerprint(const Tokens& tokens) {
  RandomKey key(1);
  for (const std::int32_t id : tokens.ids) key = key.fork(static_cast<std::uint64_t>(id));
  return key.bits();
}

std::uint64_t fingerprint(const Text& text) {
  if (text.tokens && text.first.empty()) return ids_fingerprint(*text.tokens);
  const RandomKey key = hash_letters(RandomKey(0), text.first);
  return (text.second ? hash_letters(key.fork("second"), *text.second) : key).bits();
}

// The sets of rows that must stay together, in the order of their first rows. No hash decides that order, so
// a file of texts and the same file tokenized are split alike.
std::vector<Rows> inseparable_rows(std::span<const Text> texts, std::span<const std::string> groups) {
  Rows parent(texts.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](std::size_t row) {
    while (parent[row] != row) row = parent[row] = parent[parent[row]];
    return row;
  };
  const auto join = [&](std::size_t a, std::size_t b) {
    const std::size_t root_a = root(a);
    const std::size_t root_b = root(b);
    parent[std::max(root_a, root_b)] = std::min(root_a, root_b);
  };
  std::unordered_map<std::uint64_t, std::size_t> first_with_text;
  std::unordered_map<std::string_view, std::size_t> first_in_group;
  for (std::size_t row = 0; row < texts.size(); ++row) {
    join(row, first_with_text.emplace(fingerprint(texts[row]), row).first->second);
    if (groups.empty() || groups[row].empty()) continue;
    join(row, first_in_group.emplace(groups[row], row).first->second);
  }
  std::vector<Rows> units(texts.size());
  for (std::size_t row = 0; row < texts.size(); ++row) units[root(row)].push_back(row);
  std::erase_if(units, [](const Rows& unit) { return unit.empty(); });
  return units;
}

// Counts the training rows of each label, and keeps the last ones from being held out.
class LabelStock {
 public:
  explicit LabelStock(const Targets& targets)
      : labels_(targets.rows), left_(targets.width), rows_left_(targets.rows) {
    for (std::size_t row = 0; row < targets.rows && targets.labels_of != nullptr; ++row) {
      labels_[row] = targets.labels_of(targets.row(row));
      for (const int id : labels_[row]) ++left_[id];
    }
  }

  // The unit's rarest label, or one past the last if it has none.
  std::size_t rarest(const Rows& unit) const {
    std::size_t best = left_.size();
    for (const std::size_t row : unit) {
      for (const std::size_t id : labels_[row]) {
        if (best == left_.size() || left_[id] < left_[best]) best = id;
      }
    }
    return best;
  }

  bool take(const Rows& unit) {
    std::map<std::size_t, std::size_t> needed;
    for (const std::size_t row : unit) {
      for (const std::size_t id : labels_[row]) ++needed[id];
    }
    const auto is_last = [&](const auto& need) { return need.second >= left_[need.first]; };
    if (unit.size() >= rows_left_ || std::ranges::any_of(needed, is_last)) return false;
    for (const auto& [id, count] : needed) left_[id] -= count;
    rows_left_ -= unit.size();
    return true;
  }

 private:
  std::vector<std::vector<int>> labels_;
  Rows left_;
  std::size_t rows_left_;
};

// Units by their rarest label or, if they have none, by the tenth of the values that they lie in.
std::vector<std::vector<Rows>> stratify(std::vector<Rows> units, const Targets& targets,
                                        const LabelStock& stock) {
  constexpr std::size_t kBands = 10;
  const bool by_value = targets.labels_of == nullptr;
  if (by_value)
    std::ranges::stable_sort(units, {}, [&](const Rows& unit) { return targets.row(unit.front())[0]; });
  std::vector<std::vector<Rows>> strata(by_value ? kBands : targets.width + 1);
  for (std::size_t i = 0; i < units.size(); ++i) {
    const std::size_t stratum = by_value ? i * kBands / units.size() : stock.rarest(units[i]);
    strata[stratum].push_back(std::move(units[i]));
  }
  return strata;
}

}  // namespace

Split split_rows(const Dataset& dataset, const Targets& targets, const SplitOptions& options) {
  if (std::isnan(options.fraction) || options.fraction < 0 || options.fraction >= 1) {
    refuse("the share of rows to hold out is {}; it must be from 0 up to but not including 1",
           options.fraction);
  }
  Split split;
  LabelStock stock(targets);
  std::vector<std::vector<Rows>> strata;
  if (options.fraction > 0)
    strata = stratify(inseparable_rows(dataset.texts, dataset.groups), targets, stock);
  const auto hold_out = [&](const Rows& unit) {
    if (stock.take(unit)) split.valid.insert(split.valid.end(), unit.begin(), unit.end());
  };

  // The quota runs on from one stratum to the next, so that their roundings do not add up.
  double quota = 0;
  std::vector<const Rows*> all;
  for (std::size_t index = 0; index < strata.size(); ++index) {
    shuffle(std::span(strata[index]), RandomKey(options.seed).fork("split").fork(index));
    for (const Rows& unit : strata[index]) quota += options.fraction * static_cast<double>(unit.size());
    for (const Rows& unit : strata[index]) {
      if (static_cast<double>(2 * split.valid.size() + unit.size()) <= 2 * quota) hold_out(unit);
      all.push_back(&unit);
    }
  }
  // Every group may be larger than the quota; the smallest is then better than none.
  std::ranges::stable_sort(all, {}, &Rows::size);
  for (const Rows* unit : all) {
    if (split.valid.empty() && 2 * unit->size() <= dataset.size()) hold_out(*unit);
  }

  std::ranges::sort(split.valid);
  for (std::size_t row = 0; row < dataset.size(); ++row) {
    if (!std::ranges::binary_search(split.valid, row)) split.train.push_back(row);
  }
  return split;
}

std::size_t most_folds(const Dataset& dataset) {
  return inseparable_rows(dataset.texts, dataset.groups).size();
}

std::vector<Rows> fold_rows(const Dataset& dataset, const Targets& targets, std::size_t count,
                            std::uint64_t seed) {
  std::vector<Rows> units = inseparable_rows(dataset.texts, dataset.groups);
  if (units.size() < count) {
    refuse("there {} only {}, too few for {} folds; give more rows or a lower @folds",
           units.size() == 1 ? "is" : "are",
           counted(units.size(), dataset.groups.empty() ? "different text" : "group"), count);
  }
  std::vector<Rows> folds(count);
  RandomKey key = RandomKey(seed).fork("folds");
  for (std::vector<Rows>& stratum : stratify(std::move(units), targets, LabelStock(targets))) {
    shuffle(std::span(stratum), key = key.fork(1));
    for (const Rows& unit : stratum)
      std::ranges::copy(unit, std::back_inserter(*std::ranges::min_element(folds, {}, &Rows::size)));
  }
  for (Rows& fold : folds) std::ranges::sort(fold);
  return folds;
}

std::vector<Rows> conflicting_duplicates(std::span<const Text> texts, const Targets& targets) {
  std::vector<Rows> sets = inseparable_rows(texts, {});
  std::erase_if(sets, [&](const Rows& set) {
    return std::ranges::all_of(
        set, [&](std::size_t row) { return std::ranges::equal(targets.row(row), targets.row(set.front())); });
  });
  return sets;
}

Rows distinct_rows(std::span<const Text> texts, std::span<const Text> others) {
  std::unordered_set<std::uint64_t> seen;
  for (const Text& text : others) seen.insert(fingerprint(text));
  Rows rows;
  for (std::size_t row = 0; row < texts.size(); ++row) {
    if (seen.insert(fingerprint(texts[row])).second) rows.push_back(row);
  }
  return rows;
}

std::size_t count_overlap(std::span<const Text> train, std::span<const Text> valid) {
  std::unordered_set<std::uint64_t> seen;
  for (const Text& text : train) {
    seen.insert(fingerprint(text));
    if (text.tokens) seen.insert(ids_fingerprint(*text.tokens));
  }
  return static_cast<std::size_t>(std::ranges::count_if(valid, [&](const Text& text) {
    return seen.contains(fingerprint(text)) || (text.tokens && seen.contains(ids_fingerprint(*text.tokens)));
  }));
}

}  // namespace tamis::data
