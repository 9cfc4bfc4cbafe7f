// What the names of files and folders say of the split that their rows belong to.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "tamis/observer.hpp"

namespace tamis::data {

// "train-00001-of-00004.parquet"
struct Numbering {
  std::string split;
  unsigned index = 0;
  unsigned count = 0;
};

std::optional<Numbering> numbering_of(const std::string& name);

// For each split among `files`, a pattern that matches its files. Sorted.
std::vector<std::string> split_patterns(std::span<const fs::path> files);

// Of Parquet and Arrow files that were listed one by one, as a shell expands a pattern.
void warn_of_mixed_splits(std::span<const fs::path> files, Observer* observer);

}  // namespace tamis::data
