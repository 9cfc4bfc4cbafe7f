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
  if (fs::path latest = latest_tensorflow_index(folder); !latest.empty()) return latest;
  const fs::path index = only_file(folder, [](const fs::path& name) { return name.extension() == ".index"; });
  return !index.empty() ? index : only_file(folder, [](const fs::path& name) {
    return is_torch_name(name) && name.extension() != ".bin";
  });
}

bool has_config(const fs::path& folder) {
  return fs::exists(folder / kConfigFile) || fs::exists(folder / kGoogleConfigFile);
}

// The earliest folders of PyTorch weights have Google's config, and DataParallel puts a prefix on every name.
StoredModel in_transformers_layout(const fs::path& folder, formats::Checkpoint checkpoint,
                                   Observer& observer) {
  const fs::path file = folder / kConfigFile;
  const bool pickled =
      is_torch_name(checkpoint.path()) || checkpoint.path().filename() == formats::kTorchShardIndexFile;
  std::pair<Json, std::string> config = {
      pickled && !fs::exists(file) ? Json::object() : read_json_object(file), file.string()};
  if (pickled && !config.first.contains("model_type")) config = read_older_config(folder, observer);
  constexpr std::string_view kWrapper = "module.";
  if (std::ranges::all_of(checkpoint.tensors(),
                          [&](const auto& item) { return item.first.starts_with(kWrapper); })) {
    checkpoint.translate([&](const std::string& name, formats::StoredTensor tensor) {
      checkpoint.add(name.substr(kWrapper.size()), std::move(tensor));
    });
  }
  return {std::make_shared<const Json>(std::move(config.first)), config.second, std::move(checkpoint)};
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
    refuse("@head chooses among a fairseq model's heads, and {} is not one", folder.string());
  if (file.extension() == ".index") return read_tensorflow(file, folder, observer);
  if (saved && !has_config(folder))
    refuse("{}: is not a fairseq checkpoint, and there is no {} beside it to say what model it is",
           file.string(), kConfigFile);
  // Without a config, that is the file to name.
  if (!has_config(folder)) read_json_object(folder / kConfigFile);
  return in_transformers_layout(folder, saved ? saved->take_tensors() : formats::Checkpoint::open(folder),
                                observer);
}

}  // namespace tamis::model
