#include "model/folder_stamp.hpp"

#include <algorithm>
#include <utility>

#include "base/file_stamp.hpp"
#include "formats/layout.hpp"
#include "model/settings.hpp"

namespace tamis::model {

FolderStamp::FolderStamp(fs::path folder) : folder_(std::move(folder)) {
  const auto add = [&](std::string_view name) { stat((folder_ / name).c_str(), &files_.emplace_back()); };
  std::ranges::for_each(formats::kWeightsFiles, add);
  std::ranges::for_each(formats::kAdapterWeightsFiles, add);
  add(formats::kAdapterConfigFile);
  std::ranges::for_each(text::kSavedFiles, add);
  for (const std::string_view name :
       {formats::kConfigFile, formats::kGoogleConfigFile, kSettingsFile, kKnownTextsFile})
    add(name);
  for (const char* name : {"vocab.txt", "vocab.json", "merges.txt", "sentencepiece.bpe.model", "spm.model"})
    add(name);
}

bool FolderStamp::changed() const {
  return !std::ranges::equal(files_, FolderStamp(folder_).files_, same_contents);
}

}  // namespace tamis::model
