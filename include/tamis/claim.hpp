// The sole right to write a file or a folder, which every command takes for its output.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

namespace tamis {

// It lasts as long as any copy does, leaves no file behind, and ends with its process.
class Claim {
 public:
  // `path` need not exist, but the folder above it must. Throws InputError if another holds the claim. Then
  // mends what a killed writer left: its temporaries go, and a folder that it had moved aside comes back.
  explicit Claim(const std::filesystem::path& path);

  // write(folder) fills a new folder, which takes the place of the claimed one in one step. What stood there
  // is deleted.
  void replace_folder(const std::function<void(const std::filesystem::path& folder)>& write) const;

 private:
  std::filesystem::path path_;
  std::shared_ptr<const void> lock_;
};

}  // namespace tamis
