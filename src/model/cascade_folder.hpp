// A cascade's folder: two ordinary models, and a config.json that says when the first hands a row on.
#pragma once

#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "tamis/model.hpp"

namespace tamis::model {

// No other reader knows this architecture, so none takes the folder for one model.
inline constexpr std::string_view kCascadeType = "tamis-cascade";
inline constexpr std::string_view kSmallFolder = "tamis-small";
inline constexpr std::string_view kLargeFolder = "tamis-large";
// The run that trained the small model. A cascade does not need it.
inline constexpr std::string_view kStudentFolder = "tamis-student";

struct CascadeConfig {
  CascadeInfo info;
  bool same_tokenizer = false;  // so the small model can read rows that come as the large one's tokens
};

bool is_cascade(const fs::path& folder);

// The folders whose models go when one is saved to `folder`: itself, and the members of a cascade there.
// Anywhere else, a folder with a member's name is the user's.
std::vector<fs::path> replaced_folders(const fs::path& folder);
// Whether `model` is one of them.
bool is_replaced_with(const fs::path& model, const fs::path& folder);

// Refuses a damaged config, or one from a newer release.
CascadeConfig read_cascade_config(const fs::path& folder);
void write_cascade_config(const fs::path& folder, const CascadeConfig& config);

}  // namespace tamis::model
