// Files of joblib.dump, read as data: a pickle with each NumPy array's bytes after its description.
#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "formats/pickle.hpp"

namespace tamis::formats {

class JoblibFile {
 public:
  explicit JoblibFile(const fs::path& file);
  JoblibFile(const JoblibFile&) = delete;
  JoblibFile& operator=(const JoblibFile&) = delete;
  ~JoblibFile() = default;

  const Pickled& root() const { return pickle_.root(); }
  const std::string& where() const { return where_; }

  // Of an array of at most two dimensions, or of a whole torch tensor in f32, row after row. Null is refused.
  std::vector<double> numbers(const Pickled* array) const;
  // Whether an array holds strings or objects, which texts() reads.
  bool has_texts(const Pickled* array) const;
  std::vector<std::string> texts(const Pickled* array) const;

 private:
  std::string where_;
  std::string bytes_;
  Pickle pickle_;
};

}  // namespace tamis::formats
