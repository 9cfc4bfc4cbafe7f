#include "data/duplicates.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <numeric>

#include <optional>
#include <utility>
#include "base/random.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

RandomKey hash_letters(RandomKey key, std::string_view text) {
  while (!text.empty()) {
    const char32_t character = take_character(text);
    if (is_blank(character)) continue;
    if (character < 0x80) {
      key = key.fork(character >= 'A' && character <= 'Z' ? character + ('a' - 'A') : character);
      continue;
    }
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

// For each row, the first of its set. Equal keys are found by sorting, which takes a third of the memory
// that a hash table would.
class Forest {
 public:
  explicit Forest(std::size_t rows) : parents_(rows) { std::iota(parents_.begin(), parents_.end(), 0); }

  std::uint32_t root(std::uint32_t row) {
    while (parents_[row] != row) row = parents_[row] = parents_[parents_[row]];
    return row;
  }

  // A row with no key stays as it is.
  template <class KeyOf>
  void join_equal(const KeyOf& key_of) {
    std::vector<std::pair<std::uint64_t, std::uint32_t>> keys;
    keys.reserve(parents_.size());
    for (std::uint32_t row = 0; row < parents_.size(); ++row) {
      if (const std::optional<std::uint64_t> key = key_of(row)) keys.emplace_back(*key, row);
    }
    std::ranges::sort(keys);
    for (std::size_t i = 1; i < keys.size(); ++i) {
      if (keys[i].first != keys[i - 1].first) continue;
      const std::uint32_t one = root(keys[i].second);
      const std::uint32_t other = root(keys[i - 1].second);
      parents_[std::max(one, other)] = std::min(one, other);
    }
  }

 private:
  std::vector<std::uint32_t> parents_;
};

// Sorted. A row that has both a text and ids has one of each.
std::vector<std::uint64_t> fingerprints(const Texts& texts) {
  std::vector<std::uint64_t> all;
  all.reserve(texts.size());
  for (const Text& text : texts) {
    all.push_back(fingerprint(text));
    if (text.tokens) all.push_back(ids_fingerprint(*text.tokens));
  }
  std::ranges::sort(all);
  return all;
}

}  // namespace

RowSets::RowSets(const Texts& texts, const StoredStrings& groups) {
  Forest forest(texts.size());
  forest.join_equal([&](std::size_t row) { return fingerprint(texts[row]); });
  if (!groups.empty()) {
    forest.join_equal([&](std::size_t row) {
      return groups[row].empty() ? std::nullopt : std::optional(RandomKey().fork(groups[row]).bits());
    });
  }
  // First each set's size, at its first row, and then where its next row goes.
  std::vector<std::uint32_t> next(texts.size());
  for (std::uint32_t row = 0; row < next.size(); ++row) ++next[forest.root(row)];
  starts_.reserve(next.size() + 1);
  starts_.push_back(0);
  for (std::uint32_t& count : next) {
    if (count > 0) starts_.push_back(starts_.back() + std::exchange(count, starts_.back()));
  }
  rows_.resize(next.size());
  for (std::uint32_t row = 0; row < next.size(); ++row) rows_[next[forest.root(row)]++] = row;
}

std::vector<std::vector<std::size_t>> conflicting_duplicates(const Texts& texts, const Targets& targets) {
  const RowSets sets(texts);
  std::vector<std::vector<std::size_t>> conflicts;
  for (std::size_t index = 0; index < sets.size(); ++index) {
    const std::span<const std::uint32_t> set = sets[index];
    const auto differs = [&](std::size_t row) {
      return !std::ranges::equal(targets.row(row), targets.row(set[0]));
    };
    if (std::ranges::any_of(set.subspan(1), differs)) conflicts.emplace_back(set.begin(), set.end());
  }
  return conflicts;
}

std::vector<std::size_t> distinct_rows(const Texts& texts, const Texts& others) {
  const RowSets sets(others.followed_by(texts));
  std::vector<std::size_t> rows;
  rows.reserve(sets.size());
  for (std::size_t index = 0; index < sets.size(); ++index) {
    if (sets[index][0] >= others.size()) rows.push_back(sets[index][0] - others.size());
  }
  return rows;
}

std::size_t count_overlap(const Texts& train, const Texts& valid) {
  const std::vector<std::uint64_t> seen = fingerprints(train);
  return static_cast<std::size_t>(std::ranges::count_if(valid, [&](const Text& text) {
    return std::ranges::binary_search(seen, fingerprint(text)) ||
           (text.tokens && std::ranges::binary_search(seen, ids_fingerprint(*text.tokens)));
  }));
}

}  // namespace tamis::data
