// The folder that a run writes to. At every moment it holds a whole model or none, and a state that goes with
// it.
#pragma once

#include <functional>

#include "base/files.hpp"
#include "tamis/claim.hpp"

namespace tamis::training {

class OutputFolder {
 public:
  // Refuses a place that cannot be written or that another run is using, and a folder with files in it that
  // Tamis did not make.
  explicit OutputFolder(const fs::path& path);

  // For the ranks that do not write: it holds nothing, and takes nothing.
  OutputFolder() = default;

  const fs::path& path() const { return path_; }
  fs::path state_file() const;
  bool has_state() const { return !path_.empty() && fs::exists(state_file()); }
  bool has_model() const;

  // Quantizing cannot be undone, so int8 weights never take the place of float ones.
  void require_no_float_model(const fs::path& as_given) const;

  // write(folder) fills a new folder, which then takes this one's place in one step. The user's own files
  // stay, even in place of new ones of their names. The last model's report, card and log go with it.
  void replace(const std::function<void(const fs::path& folder)>& write) const;

  // write(file) replaces the state alone.
  void replace_state(const std::function<void(const fs::path& file)>& write) const;

  // Writes the report, the model card or the log. False if a file of the user's has that name, and so stays.
  bool describe(std::string_view name, std::string_view text) const;

  // Removes the folder too, if it holds no model and nothing of the user's.
  void remove_state() const;

 private:
  fs::path path_;
  std::optional<Claim> claim_;
};

}  // namespace tamis::training
