#include "tamis/claim.hpp"

#include <utility>

#include "base/errors.hpp"
#include "base/staged_folder.hpp"

namespace tamis {

Claim::Claim(const fs::path& path) : path_(settled_path(path)) {
  std::optional<Descriptor> lock = try_claim(path_);
  if (!lock) refuse("{}: another run is writing there; wait for it, or write somewhere else", path.string());
  lock_ = std::make_shared<const Descriptor>(std::move(*lock));
  recover_folder(path_);
  remove_abandoned(path_);
}

void Claim::replace_folder(const std::function<void(const fs::path&)>& write) const {
  StagedFolder staged(path_);
  write(staged.path());
  staged.commit();
}

}  // namespace tamis
