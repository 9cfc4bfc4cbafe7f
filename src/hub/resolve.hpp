// From a model's name to a folder that holds its files: a local one, or a snapshot of the Hugging Face Hub.
#pragma once

#include <functional>
#include <string>

#include "base/files.hpp"
#include "hub/settings.hpp"
#include "tamis/observer.hpp"

namespace tamis::hub {

enum class Need { tokenizer, model };

struct Request {
  std::string name;      // a folder, else a Hub name
  std::string revision;  // a branch, tag or commit; empty for "main"
  Need need = Need::model;
  Observer* observer = nullptr;

  // Called once config.json is in `folder` and before the weights are downloaded, so that it can refuse an
  // unsupported model by throwing. Not called for a local folder, or when there is no config.json.
  std::function<void(const fs::path& folder)> check_config;
};

struct Resolved {
  fs::path folder;
  std::string repo;  // both empty for a local folder
  std::string commit;
};

// Whether the adapter in a snapshot of `repo` names another repository as its base. If not, it needs weights
// of its own.
bool names_other_base(const fs::path& folder, const std::string& repo);

// Downloads what the cache lacks, all from one commit. A wrong name or a model that lacks the files needed is
// an InputError; a network or disk failure is an Error.
Resolved resolve(const Request& request, const Settings& settings = settings_from_environment());

}  // namespace tamis::hub
