// Tells whether a model's folder was written to, or swapped for another, while its files were being opened.
#pragma once

#include <sys/stat.h>

#include <vector>

#include "base/files.hpp"

namespace tamis::model {

class FolderStamp {
 public:
  explicit FolderStamp(fs::path folder);

  bool changed() const;

 private:
  fs::path folder_;
  std::vector<struct stat> files_;  // zeros for one that is absent
};

}  // namespace tamis::model
