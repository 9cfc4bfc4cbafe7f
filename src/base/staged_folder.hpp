// Replaces a folder in one step: readers see the old one or the new one, never a mixture.
#pragma once

#include "base/files.hpp"

namespace tamis {

// Absolute, and through no link, since a path through a folder that is swapped would stop working. In these
// two, a place that cannot be written is an InputError.
fs::path settled_path(const fs::path& path);
void make_folder_above(const fs::path& path);

// Where the old folder waits, whole, on a file system that cannot exchange two folders in one step.
fs::path folder_aside(const fs::path& target);

// For the holder of the claim: after a kill, brings that folder back, or discards it if the new one is in
// place.
void recover_folder(const fs::path& target);

class StagedFolder {
 public:
  // Makes an empty folder beside `target`, and clears away any that a killed process left there.
  // A place that cannot be written is an InputError.
  explicit StagedFolder(const fs::path& target);
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;
  ~StagedFolder();

  const fs::path& path() const { return staging_; }

  // Puts the staged folder at `target`. What stood there is deleted: the caller checks that it may be.
  void commit();

 private:
  fs::path target_;
  fs::path staging_;
  std::optional<Descriptor> staging_claim_;  // tells it from an abandoned one
};

}  // namespace tamis
