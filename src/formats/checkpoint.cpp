#include "formats/checkpoint.hpp"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "formats/safetensors_header.hpp"
#include "formats/torch_file.hpp"

namespace tamis::formats {
namespace {

// Tensor name -> the file that holds it.
std::map<std::string, std::string> read_weight_map(const fs::path& index) {
  const Json json = read_json_object(index);
  const Json* listed = JsonFields(json, index.string()).find("weight_map");
  if (listed == nullptr || listed->empty()) {
    refuse("{}: lists no tensors under \"weight_map\"; copy or download it again", index.string());
  }
  const JsonFields fields(*listed, index.string() + ", weight_map");
  std::map<std::string, std::string> files;
  for (const auto& item : listed->items()) {
    std::string file = fields.string(item.key()).value_or("");
    const bool plain =
        std::none_of(file.begin(), file.end(), [](unsigned char c) { return c == '/' || c < ' '; });
    if (!plain || file.empty() || file == "." || file == "..") {
      refuse("{}: tensor {} is placed in {}, which is not a file of the same folder", index.string(),
             in_quotes(item.key()), in_quotes(file));
    }
    files.emplace(item.key(), std::move(file));
  }
  return files;
}

std::vector<std::string> files_in(const std::map<std::string, std::string>& weight_map) {
  std::set<std::string> files;
  for (const auto& [name, file] : weight_map) files.insert(file);
  return {files.begin(), files.end()};
}

}  // namespace

std::vector<std::string> shard_files(const fs::path& index) { return files_in(read_weight_map(index)); }

Checkpoint Checkpoint::open(const fs::path& file) {
  const auto open_one = format_of(file) == Format::torch ? open_state_dict : open_file;
  return is_shard_index(file) ? open_shards(file, open_one) : open_one(file);
}

Checkpoint Checkpoint::open_file(const fs::path& file) {
  Checkpoint checkpoint(file);
  SafetensorsContents contents = decode_safetensors(checkpoint.map(file), file.string());
  checkpoint.tensors_ = std::move(contents.tensors);
  checkpoint.metadata_ = std::move(contents.metadata);
  return checkpoint;
}

Checkpoint Checkpoint::open_shards(const fs::path& index, Checkpoint (*open_shard)(const fs::path&)) {
  const auto weight_map = read_weight_map(index);
  Checkpoint checkpoint(index);
  for (const std::string& file : files_in(weight_map)) {
    Checkpoint shard = open_shard(index.parent_path() / file);
    checkpoint.tensors_.merge(shard.tensors_);  // leaves behind the names that were already there
    if (!shard.tensors_.empty()) {
      refuse("{}: tensor {} is in an earlier shard too; the shards come from different saves",
             shard.path_.string(), in_quotes(shard.tensors_.begin()->first));
    }
    checkpoint.metadata_.merge(shard.metadata_);
    std::ranges::move(shard.files_, std::back_inserter(checkpoint.files_));
    std::ranges::move(shard.memory_, std::back_inserter(checkpoint.memory_));
  }
  for (const auto& [name, file] : weight_map) {
    if (checkpoint.find(name) == nullptr) {
      refuse("{}: tensor {} is not in {}; the index and the shards come from different saves", index.string(),
             in_quotes(name), in_quotes(file));
    }
  }
  return checkpoint;
}

const StoredTensor* Checkpoint::find(std::string_view name) const {
  const auto found = tensors_.find(name);
  return found == tensors_.end() ? nullptr : &found->second;
}

void Checkpoint::require_version(std::string_view version) const {
  const auto found = metadata_.find("format_version");
  if (found == metadata_.end())
    refuse("{}: there is no format_version, so Tamis did not write it", path_.string());
  if (found->second != version) {
    refuse("{}: format version {} is newer than this Tamis reads ({}); upgrade it", path_.string(),
           in_quotes(found->second), version);
  }
}

void Checkpoint::rename(const std::function<std::string(const std::string&)>& new_name) {
  StoredTensors renamed;
  for (auto& [name, tensor] : tensors_) renamed.emplace(new_name(name), std::move(tensor));
  renamed.erase("");
  tensors_ = std::move(renamed);
}

void Checkpoint::release_pages() const {
  for (const auto& file : files_) file->release_pages();
}

std::span<const std::byte> Checkpoint::map(const fs::path& file) {
  return files_.emplace_back(std::make_unique<MappedFile>(file))->bytes();
}

std::span<std::byte> Checkpoint::keep(std::size_t bytes) { return memory_.emplace_back(bytes); }

void Checkpoint::add(const std::string& name, StoredTensor tensor) {
  if (!tensors_.emplace(name, std::move(tensor)).second)
    refuse("{}: holds {} under two names", path_.string(), in_quotes(name));
}

void Checkpoint::translate(const std::function<void(const std::string&, StoredTensor)>& convert) {
  for (auto& [name, tensor] : std::exchange(tensors_, {})) {
    tensor.origin = name;
    convert(name, std::move(tensor));
  }
}

}  // namespace tamis::formats
