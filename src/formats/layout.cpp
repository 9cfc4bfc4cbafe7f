#include "formats/layout.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/errors.hpp"
#include "base/json.hpp"

namespace tamis::formats {
namespace {

// A dangling link counts, so that opening it gives the message.
bool is_listed(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

std::vector<std::string> names_ending(const fs::path& folder, const std::vector<fs::path>& extensions) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename().string();
    if (std::ranges::count(extensions, entry.path().extension()) > 0 && !name.starts_with('.'))
      names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

// The one that TensorFlow's file "checkpoint" names; empty if there is none.
fs::path latest_tensorflow_index(const fs::path& folder) {
  if (!fs::is_regular_file(folder / "checkpoint")) return {};
  const std::string state = read_file(folder / "checkpoint");
  constexpr std::string_view kOpening = "model_checkpoint_path: \"";
  if (!state.starts_with(kOpening)) return {};
  // Only the name counts: the folder may have been moved, and nothing outside it is read.
  const fs::path prefix = state.substr(
      kOpening.size(), std::min<std::size_t>(state.find('"', kOpening.size()) - kOpening.size(), 4096));
  const fs::path index = folder / (prefix.filename().string() + ".index");
  std::error_code ignored;
  return fs::exists(index, ignored) ? index : fs::path();
}

// fairseq's or TensorFlow's; empty if there is none.
fs::path foreign_weights_in(const fs::path& folder) {
  for (const char* usual : {"model.pt", "checkpoint_best.pt"}) {
    if (fs::exists(folder / usual)) return folder / usual;
  }
  if (fs::path latest = latest_tensorflow_index(folder); !latest.empty()) return latest;
  std::vector<std::string> names = names_ending(folder, {".index"});
  if (names.empty()) names = names_ending(folder, {".pt", ".pth", ".th"});
  if (names.size() > 1)
    refuse("{}: holds several checkpoints, {}; give the path of one", folder.string(), quoted_list(names));
  return names.empty() ? fs::path() : folder / names.front();
}

}  // namespace

void refuse_unread_weights(const std::string& where, std::string_view file) {
  refuse(
      "{}: the weights are in {}, which Tamis does not read; load the model in transformers and call "
      "save_pretrained",
      where, file);
}

Layout layout_of(const fs::path& folder) {
  const auto holds = [&](std::string_view name) { return fs::exists(folder / name); };
  if (holds(kConfigFile)) {
    const bool only_tensorflow =
        names_ending(folder, {".safetensors", ".bin"}).empty() && !names_ending(folder, {".index"}).empty();
    return only_tensorflow ? Layout::google : Layout::transformers;
  }
  const bool dictionary = fs::exists(dictionary_in(folder));
  if (!holds(kGoogleConfigFile)) return dictionary ? Layout::fairseq : Layout::transformers;
  return dictionary && !holds("tokenizer.json") && !holds("vocab.txt") ? Layout::keras_roberta
                                                                       : Layout::google;
}

bool has_adapter(const fs::path& folder) { return is_listed(folder / kAdapterConfigFile); }

bool has_config(const fs::path& folder) { return fs::exists(older_config_in(folder)); }

fs::path older_config_in(const fs::path& folder) {
  const bool renamed = !fs::exists(folder / kGoogleConfigFile) && fs::exists(folder / kConfigFile);
  return folder / (renamed ? kConfigFile : kGoogleConfigFile);
}

fs::path dictionary_in(const fs::path& folder) {
  const fs::path nested = folder / "input0" / "dict.txt";
  return !fs::exists(folder / "dict.txt") && fs::exists(nested) ? nested : folder / "dict.txt";
}

Format format_of(const fs::path& file) {
  const fs::path extension = (is_shard_index(file) ? file.stem().stem() : file).extension();
  if (extension == ".index") return Format::tensorflow;
  if (extension == ".pt" || extension == ".pth" || extension == ".bin" || extension == ".th")
    return Format::torch;
  return file.filename() == kInt8WeightsFile ? Format::int8 : Format::safetensors;
}

bool is_shard_index(const fs::path& file) { return file.native().ends_with(".index.json"); }

bool is_usual(const fs::path& file) {
  return std::ranges::count(kWeightsFiles, file.filename().string()) > 0;
}

fs::path weights_in(const fs::path& folder) {
  const auto listed = [&](std::string_view name) { return is_listed(folder / name); };
  const auto* usual = std::ranges::find_if(kWeightsFiles, listed);
  if (usual == kWeightsFiles.end() || !fs::exists(folder / kConfigFile)) {
    if (fs::path foreign = foreign_weights_in(folder); !foreign.empty()) return foreign;
  }
  // Without a config, that is the file to name.
  if (!has_config(folder)) read_json_object(folder / kConfigFile);
  if (usual != kWeightsFiles.end()) return folder / *usual;
  for (const std::string_view other : kUnreadWeightsFiles) {
    if (listed(other)) refuse_unread_weights(folder.string(), other);
  }
  refuse("{}: holds no {}; give the folder that the model was saved to", folder.string(), kWeightsFile);
}

fs::path weights_named(const std::string& name) {
  std::error_code ignored;
  for (fs::path file : {name, name + ".index"}) {
    if (fs::is_directory(file, ignored)) break;
    const bool foreign = format_of(file) == Format::torch || format_of(file) == Format::tensorflow;
    if (foreign && !is_shard_index(file) && fs::is_regular_file(file, ignored)) return file;
  }
  return {};
}

}  // namespace tamis::formats
