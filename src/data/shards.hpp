// Finds the Parquet or Arrow files of one data set, in a folder or by a pattern.
#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

#include "base/files.hpp"
#include "tamis/observer.hpp"

namespace tamis::data {

struct Shard {
  fs::path file;
  struct stat status {};  // when it was listed
  // The columns that Spark and Hive keep in folders' names, such as "lang=en".
  std::vector<std::pair<std::string, std::string>> partition;
};

// By its extension.
bool is_shard_name(const fs::path& file);

// A folder, or a name with a `*` in it that no file has.
bool names_shards(const fs::path& path);

// In the order of their rows. Refuses none, several splits, and a set that is known to lack a part. Warns of
// one that seems to, and of other files of rows.
std::vector<Shard> find_shards(const fs::path& path, Observer* observer);

}  // namespace tamis::data
