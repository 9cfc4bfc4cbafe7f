#include "data/split_names.hpp"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <map>
#include <set>

#include "base/notes.hpp"
#include "data/shards.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

// "train" for "Train" or "trainset". Empty for a word that names no split.
std::string split_named_by(std::string_view word) {
  constexpr std::string_view kSplitWords =
      "train training test testing valid validation val dev eval evaluation holdout unsupervised";
  std::string key = column_key(word);
  for (const std::string_view ending : {"set", "data", "split"}) {
    if (key.ends_with(ending)) key.resize(key.size() - ending.size());
  }
  return is_one_of(key, kSplitWords) ? key : "";
}

// The first word of the name that names a split. A capital after a small letter starts a word.
std::string split_word_in(const std::string& name) {
  std::string word;
  for (const unsigned char c : name + '.') {
    const bool letter = std::isalpha(c) != 0 || c >= 0x80;
    if (!letter || (std::isupper(c) != 0 && !word.empty() && word.back() >= 'a')) {
      if (!split_named_by(word).empty()) return word;
      word.clear();
    }
    if (letter) word += static_cast<char>(c);
  }
  return "";
}

// The keys of partitions that are splits: "set=train" beside "set=test", but not "team=dev" beside
// "team=ops".
std::set<std::string> keys_of_splits(std::span<const fs::path> files) {
  std::map<std::string, std::set<std::string>> splits_of;
  for (const fs::path& file : files) {
    for (const fs::path& folder : file.parent_path()) {
      const std::string_view name = folder.native();
      if (const std::size_t sign = name.find('='); sign != std::string_view::npos)
        splits_of[std::string(name.substr(0, sign))].insert(split_named_by(name.substr(sign + 1)));
    }
  }
  std::set<std::string> keys;
  for (auto& [key, splits] : splits_of) {
    const bool others = splits.erase("") > 0;
    const bool trains = splits.contains("train") || splits.contains("training");
    if (is_one_of(column_key(key), "split splits") || !others || (trains && splits.size() > 1))
      keys.insert(key);
  }
  return keys;
}

std::string split_pattern(const fs::path& file, const std::set<std::string>& split_keys) {
  fs::path pattern;
  for (const fs::path& folder : file.parent_path()) {
    const std::string name = folder;
    const std::size_t sign = name.find('=');
    const bool splits = sign == std::string::npos || split_keys.contains(name.substr(0, sign));
    pattern /= splits ? name : name.substr(0, sign + 1) + "*";
  }
  if (const auto numbering = numbering_of(file.filename())) return pattern / (numbering->split + "-*");
  const std::string word = split_word_in(file.filename());
  return pattern / (word.empty() ? "*" : "*" + word + "*");
}

}  // namespace

std::optional<Numbering> numbering_of(const std::string& name) {
  const std::size_t of = name.rfind("-of-");
  const std::size_t dash = of == std::string::npos || of == 0 ? std::string::npos : name.rfind('-', of - 1);
  if (dash == std::string::npos) return std::nullopt;
  Numbering numbering{name.substr(0, dash)};
  if (std::sscanf(&name[dash], "-%9u-of-%9u", &numbering.index, &numbering.count) != 2) return std::nullopt;
  return numbering;
}

std::vector<std::string> split_patterns(std::span<const fs::path> files) {
  const std::set<std::string> split_keys = keys_of_splits(files);
  std::set<std::string> patterns;
  for (const fs::path& file : files) patterns.insert(split_pattern(file, split_keys));
  return {patterns.begin(), patterns.end()};
}

void warn_of_mixed_splits(std::span<const fs::path> files, Observer* observer) {
  std::map<std::string, std::string> file_of;
  for (const fs::path& file : files) {
    std::string word = split_word_in(file.filename());
    if (word.empty()) word = file.parent_path().filename();
    if (is_shard_name(file)) file_of.try_emplace(split_named_by(word), file.string());
  }
  file_of.erase("");
  if (file_of.size() < 2) return;
  warn(observer,
       "{} and {} seem to be of different splits, but are read as one; check the files given to @data",
       file_of.begin()->second, file_of.rbegin()->second);
}

}  // namespace tamis::data
