#include "model/layouts.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "model/layouts/fairseq.hpp"
#include "model/layouts/tensorflow.hpp"
#include "model/settings.hpp"

namespace tamis::model {
namespace {

bool is_torch_name(const fs::path& file) {
  const fs::path extension = file.extension();
  return extension == ".pt" || extension == ".pth" || extension == ".bin" || extension == ".th";
}

// Empty if there is none.
fs::path only_file(const fs::path& folder, bool (*wanted)(const fs::path&)) {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (wanted(name) && !name.starts_with('.')) names.push_back(name);
  }
  std::ranges::sort(names);
  if (names.size() > 1)
    refuse("{}: holds several checkpoints, {}; give the path of one", folder.string(), quoted_list(names));
  return names.empty() ? fs::path() : folder / names.front();
}

// Empty if the folder is to be read as transformers'.
fs::path foreign_file_in(const fs::path& folder) {
  if (fs::exists(folder / kConfigFile) && formats::Checkpoint::is_in(folder)) return {};
  for (const char* usual : {"model.pt", "checkpoint_best.pt"}) {
    if (fs::exists(folder / usual)) return folder / usual;
  }
  const fs::path index = only_file(folder, [](const fs::path& name) { return name.extension() == ".index"; });
  return !index.empty() ? index : only_file(folder, [](const fs::path& name) {
    return is_torch_name(name) && name.extension() != ".bin";
  });
}

StoredModel with_config_file(const fs::path& folder, const std::function<formats::Checkpoint()>& open) {
  const fs::path file = folder / kConfigFile;
  return {std::make_shared<const Json>(read_json_object(file)), file.string(), open()};
}

}  // namespace

Location locate(const hub::Request& request) {
  std::error_code ignored;
  for (const fs::path file : {request.name, request.name + ".index"}) {
    if (fs::is_directory(file, ignored)) break;
    if (fs::is_regular_file(file, ignored) && (is_torch_name(file) || file.extension() == ".index"))
      return {{.folder = file.has_parent_path() ? file.parent_path() : "."}, file};
  }
  return {hub::resolve(request)};
}

StoredModel read_stored_model(const Location& location, const std::optional<std::string>& head,
                              Observer& observer) {
  const fs::path& folder = location.found.folder;
  const fs::path file = location.file.empty() ? foreign_file_in(folder) : location.file;
  std::optional<formats::TorchFile> saved;
  if (is_torch_name(file) && is_fairseq(saved.emplace(file).root()))
    return read_fairseq(*saved, folder, head, observer);
  if (head && !head->empty())
    refuse("--head chooses among a fairseq model's heads, and {} is not one", folder.string());
  if (file.extension() == ".index") return read_tensorflow(file, folder, observer);
  if (saved && !fs::exists(folder / kConfigFile))
    refuse("{}: is not a fairseq checkpoint, and there is no {} beside it to say what model it is",
           file.string(), kConfigFile);
  return with_config_file(folder,
                          [&] { return saved ? saved->take_tensors() : formats::Checkpoint::open(folder); });
}

}  // namespace tamis::model
