#include "model/layouts.hpp"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/notes.hpp"
#include "model/adapter_merge.hpp"
#include "model/settings.hpp"

namespace tamis::model {
namespace {

// Of those that hold a model as an attribute: DataParallel, and most Lightning modules.
void strip_holders(formats::Checkpoint& checkpoint) {
  const auto rename = [&](const std::function<std::string(const std::string&)>& new_name) {
    checkpoint.translate([&](const std::string& name, formats::StoredTensor tensor) {
      checkpoint.add(new_name(name), std::move(tensor));
    });
  };
  const formats::StoredTensors& tensors = checkpoint.tensors();
  for (const auto& [name, tensor] : tensors) {
    if (name.find(".lora_A.") != std::string::npos) {
      refuse("{}: holds an adapter's tensors, such as {}, among its own; save it with peft's save_pretrained",
             checkpoint.path().string(), in_quotes(name));
    }
  }
  if (std::ranges::any_of(tensors,
                          [](const auto& item) { return without_wrappers(item.first) != item.first; }))
    rename(without_wrappers);
  for (const std::string_view holder : {"module.", "model.", "module."}) {
    if (std::ranges::all_of(tensors, [&](const auto& item) { return item.first.starts_with(holder); }))
      rename([&](const std::string& name) { return name.substr(holder.size()); });
  }
}

// The earliest folders of PyTorch weights have Google's config.
StoredModel in_transformers_layout(const fs::path& folder, formats::Checkpoint checkpoint,
                                   Observer& observer) {
  const fs::path file = folder / formats::kConfigFile;
  const bool pickled = checkpoint.format() == formats::Format::torch;
  std::pair<Json, std::string> config = {
      pickled && !fs::exists(file) ? Json::object() : read_json_object(file), file.string()};
  if (pickled && !config.first.contains("model_type")) config = read_older_config(folder, observer);
  strip_holders(checkpoint);
  return {std::make_shared<const Json>(std::move(config.first)), config.second, std::move(checkpoint)};
}

StoredModel read_without_adapter(const Location& location, const std::optional<std::string>& head,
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

template <class Names>
bool holds_any(const fs::path& folder, const Names& names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return fs::exists(folder / name); });
}

// transformers' Trainer leaves no model in its output folder unless it is told to.
void refuse_trainers_folder(const fs::path& folder) {
  constexpr std::string_view kOpening = "checkpoint-";
  if (formats::has_config(folder) || formats::layout_of(folder) != formats::Layout::transformers) return;
  std::string latest;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with(kOpening) &&
        name.find_first_not_of("0123456789", kOpening.size()) == std::string::npos &&
        entry.is_directory(ignored) && std::pair(name.size(), name) > std::pair(latest.size(), latest))
      latest = name;
  }
  if (!latest.empty()) {
    refuse("{}: holds a Trainer's checkpoints, and no model of its own; give one, such as the latest, {}",
           folder.string(), (folder / latest).string());
  }
}

// peft stores the name as it was given, and folders move.
std::string base_beside(const std::string& name, const fs::path& folder) {
  std::error_code ignored;
  if (fs::exists(name, ignored)) return name;
  const fs::path above = fs::weakly_canonical(folder).parent_path();
  for (const fs::path& place : {folder / name, above / name}) {
    if (fs::is_directory(place, ignored)) return place.string();
  }
  return name;
}

// As in transformers, a folder's own weights come before the base that its adapter names, and a repository's
// come after.
std::shared_ptr<const Location> locate_base(const hub::Resolved& adapter, hub::Request request) {
  const AdapterConfig config = read_adapter_config(adapter.folder);
  const bool local = adapter.repo.empty();
  if (local ? holds_any(adapter.folder, formats::kWeightsFiles)
            : !hub::names_other_base(adapter.folder, adapter.repo))
    return nullptr;
  const std::string name = request.name;
  if (config.base.empty()) {
    refuse("{}: is an adapter that names no base; give that as base_model_name_or_path in its {}", name,
           formats::kAdapterConfigFile);
  }
  request.name = local ? base_beside(config.base, adapter.folder) : config.base;
  request.revision = config.revision;
  try {
    const hub::Resolved found = hub::resolve(request);
    if (formats::has_adapter(found.folder)) refuse("{} is an adapter too; merge it first", request.name);
    return std::make_shared<const Location>(Location{found});
  } catch (const InputError& error) {
    refuse("{}: is an adapter, and its base cannot be had (base_model_name_or_path in {}): {}", name,
           formats::kAdapterConfigFile, error.message());
  }
}

bool has_tokenizer(const fs::path& folder) {
  return holds_any(folder, std::array{"tokenizer.json", "vocab.txt", "vocab.json", "sentencepiece.bpe.model",
                                      "spm.model"});
}

}  // namespace

std::string without_wrappers(const std::string& name) {
  std::string dotted = "." + name;
  for (const std::string_view part :
       {"._orig_mod.", "._fsdp_wrapped_module.", "._checkpoint_wrapped_module.", "._forward_module.",
        ".base_layer.", ".modules_to_save.default.", ".modules_to_save."}) {
    for (std::size_t at = 0; (at = dotted.find(part, at)) != std::string::npos;)
      dotted.erase(at, part.size() - 1);
  }
  return dotted.substr(1);
}

fs::path Location::tokenizer_folder() const {
  return base && !has_tokenizer(found.folder) ? base->found.folder : found.folder;
}

Location locate(const hub::Request& request) {
  const fs::path file = formats::weights_named(request.name);
  if (!file.empty()) return {{.folder = file.has_parent_path() ? file.parent_path() : "."}, file};
  Location location{hub::resolve(request)};
  const fs::path& folder = location.found.folder;
  const bool tokenizer_only = request.need == hub::Need::tokenizer;
  if (tokenizer_only && has_tokenizer(folder)) return location;
  if (!formats::has_adapter(folder)) {
    refuse_trainers_folder(folder);
    return location;
  }
  location.base = locate_base(location.found, request);
  return tokenizer_only && location.base ? *location.base : location;
}

StoredModel read_stored_model(const Location& location, const std::optional<std::string>& head,
                              Observer& observer) {
  StoredModel model = read_without_adapter(location.base ? *location.base : location, head, observer);
  if (!formats::has_adapter(location.found.folder)) return model;
  if (location.base) {
    check_saved_files(location.base->found.folder);
  } else {
    note(&observer, "{} is added to the weights beside it; if they include it already, remove that file",
         (location.found.folder / formats::kAdapterConfigFile).string());
  }
  merge_adapter(location, model);
  return model;
}

}  // namespace tamis::model
