#include "model/layouts.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"

namespace tamis::model {
namespace {

// The earliest folders of PyTorch weights have Google's config, and DataParallel puts a prefix on every name.
StoredModel in_transformers_layout(const fs::path& folder, formats::Checkpoint checkpoint,
                                   Observer& observer) {
  const fs::path file = folder / formats::kConfigFile;
  const bool pickled = checkpoint.format() == formats::Format::torch;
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
  const fs::path file = formats::weights_named(request.name);
  if (file.empty()) return {hub::resolve(request)};
  return {{.folder = file.has_parent_path() ? file.parent_path() : "."}, file};
}

StoredModel read_stored_model(const Location& location, const std::optional<std::string>& head,
                              Observer& observer) {
  const fs::path& folder = location.found.folder;
  const fs::path file = location.file.empty() ? formats::weights_in(folder) : location.file;
  const formats::Format format = formats::format_of(file);
  const bool foreign = !location.file.empty() || !formats::is_usual(file);
  std::optional<formats::TorchFile> saved;
  if (foreign && format == formats::Format::torch && is_fairseq(saved.emplace(file).root()))
    return read_fairseq(*saved, folder, head, observer);
  if (head && !head->empty())
    refuse("@head chooses among a fairseq model's heads, and {} is not one", folder.string());
  if (format == formats::Format::tensorflow) return read_tensorflow(file, folder, observer);
  if (saved && !formats::has_config(folder))
    refuse("{}: is not a fairseq checkpoint, and there is no {} beside it to say what model it is",
           file.string(), formats::kConfigFile);
  return in_transformers_layout(folder, saved ? saved->take_tensors() : formats::Checkpoint::open(file),
                                observer);
}

}  // namespace tamis::model
