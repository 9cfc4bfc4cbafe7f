#include "formats/checkpoint.hpp"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "formats/safetensors.hpp"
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

Checkpoint Checkpoint::open_file(const fs::path& file) {
  Checkpoint checkpoint(file);
  const StoredFile& stored = checkpoint.attach(file);
  const std::string header = read_safetensors_header(stored);
  SafetensorsContents contents = decode_safetensors(header, stored.bytes(), file.string());
  if (const auto checksum = contents.metadata.extract(std::string(kChecksumKey))) {
    File& entry = checkpoint.files_.back();
    entry.checksum = checksum.mapped();
    entry.header = sum_safetensors_header(header);
    entry.data_offset = header.size();
  }
  checkpoint.tensors_ = std::move(contents.tensors);
  checkpoint.metadata_ = std::move(contents.metadata);
  return checkpoint;
}

Checkpoint Checkpoint::open(const fs::path& path) {
  const auto open_one = format_of(path) == Format::torch ? open_state_dict : open_file;
  if (!is_shard_index(path)) return open_one(path);
  const auto weight_map = read_weight_map(path);
  Checkpoint checkpoint(path);
  for (const std::string& file : files_in(weight_map)) {
    Checkpoint shard = open_one(path.parent_path() / file);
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
      refuse("{}: tensor {} is not in {}; the index and the shards come from different saves", path.string(),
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

void Checkpoint::verify() {
  std::vector<Bytes> large;
  for (const auto& [name, tensor] : tensors_) {
    if (tensor.bytes.size() > kLargestHeldTable) large.push_back(tensor.bytes);
  }
  for (const File& file : files_) {
    if (file.checksum.empty()) {
      if (is_int8()) file.contents->hold(large);
    } else if (Crc(file.header).append(file.contents->sum_from(file.data_offset, is_int8(), large)).text() !=
               file.checksum) {
      refuse(
          "{}: is damaged: it fails its checksum; copy or download it again. If you changed it on purpose, "
          "save "
          "it without \"{}\" in its metadata",
          file.contents->name(), kChecksumKey);
    }
  }
}

std::string Checkpoint::checksum() const {
  return checksum_.value_or(files_.size() == 1 ? files_.front().checksum : "");
}

void Checkpoint::require_unchanged() const {
  for (const File& file : files_) file.contents->stamp().require_unchanged();
}

const StoredFile* Checkpoint::file_of(Bytes bytes) const {
  const auto found =
      std::ranges::find_if(files_, [&](const File& file) { return file.contents->contains(bytes); });
  return found == files_.end() ? nullptr : found->contents.get();
}

void Checkpoint::read(Bytes bytes, std::byte* target) const {
  if (const StoredFile* file = file_of(bytes)) return file->read(bytes, target);
  std::ranges::copy(bytes, target);
}

std::vector<std::byte> Checkpoint::read(Bytes bytes) const {
  std::vector<std::byte> copy(bytes.size());
  read(bytes, copy.data());
  return copy;
}

void Checkpoint::read_floats(const Matrix& stored, float* target) const {
  if (stored.dtype == DType::f32) return read(bytes_of(stored), reinterpret_cast<std::byte*>(target));
  to_floats(read(bytes_of(stored)).data(), stored.dtype, stored.size(), target);
}

void Checkpoint::hold() {
  for (const File& file : files_) {
    // An archive's tensors are copies, so its own bytes are not needed again.
    const auto lies_there = [&](const auto& item) { return file.contents->contains(item.second.bytes); };
    if (std::ranges::any_of(tensors_, lies_there)) file.contents->hold();
  }
}

bool Checkpoint::is_held(Bytes bytes) const {
  const StoredFile* file = file_of(bytes);
  return file == nullptr || file->is_held(bytes);
}

StoredFile& Checkpoint::attach(const fs::path& file) {
  files_.push_back({std::make_unique<StoredFile>(file)});
  return *files_.back().contents;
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

std::vector<float> NamedTensor::floats() const {
  std::vector<float> result(values.size());
  to_floats(values.data, values.dtype, result.size(), result.data());
  if (!transposed) return result;
  std::vector<float> turned(result.size());
  transpose_elements(std::as_bytes(std::span(result)), values.rows, values.cols,
                     std::as_writable_bytes(std::span(turned)));
  return turned;
}

std::optional<std::uint64_t> byte_size(std::span<const std::int64_t> shape, std::uint64_t element_bytes) {
  for (const std::int64_t extent : shape) {
    if (extent < 0 ||
        __builtin_mul_overflow(element_bytes, static_cast<std::uint64_t>(extent), &element_bytes))
      return {};
  }
  return element_bytes;
}

void transpose_elements(std::span<const std::byte> source, Index rows, Index cols,
                        std::span<std::byte> target) {
  if (source.empty()) return;
  constexpr Index kBlock = 16;
  const Index size = std::ssize(source) / (rows * cols);
  for (Index first = 0; first < rows; first += kBlock) {
    for (Index col = 0; col < cols; ++col) {
      for (Index row = first; row < std::min(first + kBlock, rows); ++row)
        std::memcpy(&target[(col * rows + row) * size], &source[(row * cols + col) * size], size);
    }
  }
}

void refuse_lfs_pointer(std::string_view file, const std::string& where) {
  if (file.starts_with("version https://git-lfs"))
    refuse("{}: a Git LFS pointer, not the weights; run `git lfs pull` in that folder", where);
}

}  // namespace tamis::formats
