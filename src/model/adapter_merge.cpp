#include "model/adapter_merge.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/errors.hpp"
#include "model/weights.hpp"

namespace tamis::model {
namespace {

using formats::StoredTensor;

// What an adapter holds for one module.
struct LowRank {
  const StoredTensor* down = nullptr;  // [rank, in]
  const StoredTensor* up = nullptr;    // [out, rank]
  const StoredTensor* bias = nullptr;
  const StoredTensor* magnitude = nullptr;  // DoRA's
  bool of_table = false;                    // the weight is [in, out]
};

constexpr std::pair<std::string_view, const StoredTensor * LowRank::*> kLowRankParts[] = {
    {".lora_A.weight", &LowRank::down},
    {".lora_B.weight", &LowRank::up},
    {".lora_embedding_A", &LowRank::down},
    {".lora_embedding_B", &LowRank::up},
    {".lora_B.bias", &LowRank::bias},
    {".lora_magnitude_vector", &LowRank::magnitude},
    {".lora_magnitude_vector.weight", &LowRank::magnitude}};

// Each name in the tensor table, with the checkpoint's own spelling of it.
std::map<std::string, std::string> spellings_in(const formats::Checkpoint& checkpoint, const Family& family) {
  std::map<std::string, std::string> names;
  for (const auto& [name, tensor] : checkpoint.tensors())
    names[table_name(name, family.tensor_prefix)] = name;
  return names;
}

class Merger {
 public:
  Merger(const AdapterConfig& config, const formats::Checkpoint& adapter, formats::Checkpoint& base,
         const Family& family)
      : config_(config),
        adapter_(adapter),
        base_(base),
        family_(family),
        names_(spellings_in(base, family)) {}

  void run() {
    std::map<std::string, LowRank> modules;
    for (const auto& [stored_name, tensor] : adapter_.tensors()) {
      std::string name = without_wrappers(stored_name);
      if (name.starts_with(kAdapterPrefix)) name.erase(0, kAdapterPrefix.size());
      if (name.find(".original_module.") != std::string::npos) continue;
      const auto* part =
          std::ranges::find_if(kLowRankParts, [&](const auto& known) { return name.ends_with(known.first); });
      if (part != std::end(kLowRankParts)) {
        LowRank& module = modules[name.substr(0, name.size() - part->first.size())];
        module.*part->second = &tensor;
        module.of_table |= part->first.starts_with(".lora_embedding");
      } else if (name.find("lora_") != std::string::npos) {
        refuse("{}: the tensor {} is of a kind of adapter that is not implemented", where(),
               in_quotes(stored_name));
      } else {
        take_whole(name, stored_name, tensor);
      }
    }
    if (modules.empty()) refuse("{}: holds no lora_A or lora_B, so it is no trained adapter", where());
    for (const auto& [name, module] : modules) merge(name, module);
    commit();
  }

  // A tensor that the adapter holds whole, or has changed.
  const StoredTensor* changed(const std::string& name) const {
    const auto found = changed_.find(name);
    return found == changed_.end() ? nullptr : &found->second;
  }
  const StoredTensor* current(const std::string& name) const {
    if (const StoredTensor* own = changed(name)) return own;
    return names_.contains(name) ? base_.find(names_.at(name)) : nullptr;
  }

 private:
  std::string where() const { return adapter_.path().string(); }

  // Heads, and whatever else was trained in full.
  void take_whole(const std::string& name, const std::string& origin, StoredTensor tensor) {
    const std::span<std::byte> copy = base_.keep(tensor.bytes.size());
    adapter_.read(tensor.bytes, copy.data());
    tensor.bytes = copy;
    tensor.origin = origin;
    changed_[table_name(name, family_.tensor_prefix)] = std::move(tensor);
  }

  Matrix matrix_of(const StoredTensor& tensor, std::size_t dimensions, const std::string& module) const {
    if (!tensor.dtype || tensor.dtype == DType::i8 || tensor.shape.size() != dimensions ||
        tensor.bytes.empty())
      refuse_misfit(module);
    return Matrix::over(tensor.bytes.data(), *tensor.dtype, dimensions == 2 ? tensor.shape[0] : 1,
                        tensor.shape.back());
  }

  std::vector<float> floats_of(const Matrix& stored) const {
    std::vector<float> values(stored.size());
    adapter_.read_floats(stored, values.data());
    return values;
  }

  [[noreturn]] void refuse_misfit(const std::string& module) const {
    refuse("{}: its tensors for {} are incomplete, or do not fit those of {}; is that its base?", where(),
           in_quotes(module), base_.path().string());
  }

  // An f32 copy of the model's tensor, which takes its place.
  Matrix editable(const std::string& module, const char* suffix, std::size_t dimensions) {
    const std::string name = table_name(module + suffix, family_.tensor_prefix);
    const StoredTensor* tensor = current(name);
    if (tensor == nullptr) refuse_misfit(module);
    const Matrix stored = matrix_of(*tensor, dimensions, module);
    const std::span<std::byte> copy = base_.keep(stored.size() * sizeof(float));
    const Matrix values = Matrix::over(copy.data(), DType::f32, stored.rows, stored.cols);
    base_.read_floats(stored, values.floats());
    StoredTensor edited{DType::f32, "F32", tensor->shape, copy,
                        names_.contains(name) ? names_.at(name) : name};
    changed_[name] = std::move(edited);
    return values;
  }

  void merge(const std::string& name, const LowRank& module) {
    if (module.down == nullptr || module.up == nullptr || config_.decomposed != (module.magnitude != nullptr))
      refuse_misfit(name);
    if (module.of_table && config_.decomposed)
      refuse("{}: use_dora is not implemented for embeddings, such as {}", where(), in_quotes(name));
    Matrix down = matrix_of(*module.down, 2, name);
    const Matrix stored_up = matrix_of(*module.up, 2, name);
    const Matrix weight = editable(name, ".weight", 2);
    const Index outputs = module.of_table ? weight.cols : weight.rows;
    const Index inputs = module.of_table ? weight.rows : weight.cols;
    const Index rank = down.rows;
    if (stored_up.cols != rank || stored_up.rows != outputs || down.cols != inputs) refuse_misfit(name);

    const std::vector<float> downs = floats_of(down);
    const std::vector<float> ups = floats_of(stored_up);
    std::vector<float> turned(ups.size());
    formats::transpose_elements(std::as_bytes(std::span(ups)), outputs, rank,
                                std::as_writable_bytes(std::span(turned)));
    down = Matrix::over(downs.data(), DType::f32, rank, inputs);
    const Matrix up = Matrix::over(turned.data(), DType::f32, rank, outputs);
    const float scale = config_.scale(name, rank);
    add_low_rank(weight, module.of_table ? down : up, module.of_table ? up : down, scale);

    const auto for_each_output = [&](const StoredTensor& tensor) {
      std::vector<float> values = floats_of(matrix_of(tensor, 1, name));
      if (std::ssize(values) != outputs) refuse_misfit(name);
      return values;
    };
    if (module.magnitude != nullptr) set_lengths(weight, for_each_output(*module.magnitude));
    if (module.bias == nullptr) return;
    const Matrix bias = editable(name, ".bias", 1);
    if (bias.cols != outputs) refuse_misfit(name);
    for (float* value = bias.floats(); const float more : for_each_output(*module.bias))
      *value++ += scale * more;
  }

  static void set_lengths(const Matrix& weight, std::span<const float> lengths) {
    for (Index row = 0; row < weight.rows; ++row) {
      const std::span values(weight.floats(row), weight.cols);
      const double length = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
      for (float& value : values) value *= static_cast<float>(lengths[row] / length);
    }
  }

  void commit() {
    const bool has_head = changed(fmt::format("{}.weight", family_.standard_head.output)) != nullptr ||
                          changed("classifier.weight") != nullptr ||
                          changed("tamis_head.output.weight") != nullptr;
    base_.translate([&](const std::string& name, StoredTensor tensor) {
      const bool replaced = changed(table_name(name, family_.tensor_prefix)) != nullptr;
      if (!replaced && !(has_head && name.starts_with("tamis_head."))) base_.add(name, std::move(tensor));
    });
    for (const auto& [name, tensor] : changed_) base_.add(name, tensor);
  }

  const AdapterConfig& config_;
  const formats::Checkpoint& adapter_;
  formats::Checkpoint& base_;
  const Family& family_;
  std::map<std::string, std::string> names_;
  std::map<std::string, StoredTensor> changed_;
};

// peft keeps no config, so that of a base with another head, or with none, has to be brought up to date.
void describe_adapted(Json& config, const AdapterConfig& adapter, const Family& family, const Merger& merger,
                      const std::string& where) {
  for (const char* words : {"embeddings.word_embeddings.weight", "embeddings.tok_embeddings.weight"}) {
    const StoredTensor* table = merger.changed(words);
    if (table != nullptr && !table->shape.empty()) config["vocab_size"] = table->shape[0];
  }
  const HeadLayout& head = family.standard_head;
  const bool tags = adapter.task == "TOKEN_CLS";
  const std::string output_name = fmt::format("{}.weight", tags ? "classifier" : head.output);
  if (!tags && adapter.task != "SEQ_CLS" && merger.changed(output_name) == nullptr) return;
  for (const std::string& name :
       {output_name, tags || head.dense.empty() ? output_name : fmt::format("{}.weight", head.dense)}) {
    if (const StoredTensor* part = merger.current(name); part == nullptr || part->shape.size() != 2) {
      refuse(
          "{}: neither it nor its base holds {}, so it was trained with random values that are lost; list "
          "that "
          "module in modules_to_save, and train it again",
          where, name);
    }
  }
  config["architectures"] = {
      fmt::format("{}For{}Classification", family.class_prefix, tags ? "Token" : "Sequence")};
  const std::int64_t outputs = merger.current(output_name)->shape[0];
  if (!config.contains("id2label") || std::ssize(config["id2label"]) != outputs) {
    for (const char* stale : {"id2label", "label2id", "problem_type"}) config.erase(stale);
  }
  config["num_labels"] = outputs;
}

fs::path adapter_weights_in(const fs::path& folder) {
  for (const std::string_view name : formats::kAdapterWeightsFiles) {
    if (fs::exists(folder / name)) return folder / name;
  }
  refuse("{}: has {} but no {}; copy or download it again", folder.string(), formats::kAdapterConfigFile,
         formats::kAdapterWeightsFile);
}

}  // namespace

void add_low_rank(const Matrix& target, const Matrix& left, const Matrix& right, float scale) {
  std::vector<float> sums(target.cols);
  for (Index row = 0; row < target.rows; ++row) {
    std::ranges::fill(sums, 0.F);
    for (Index k = 0; k < left.rows; ++k) {
      const float factor = left.floats(k)[row];
      const float* values = right.floats(k);
      for (Index col = 0; col < target.cols; ++col) sums[col] += factor * values[col];
    }
    for (float* value = target.floats(row); const float sum : sums) *value++ += scale * sum;
  }
}

std::string checksum_of_encoder(const formats::Checkpoint& checkpoint, const Family& family,
                                const Config& config) {
  constexpr std::size_t kPiece = std::size_t{1} << 18U;
  TensorTable table;
  family.declare(table, config);
  std::set<std::string> wanted;
  for (const TensorEntry& entry : table.entries()) wanted.insert(entry.names.begin(), entry.names.end());
  formats::Crc crc;
  for (const auto& [name, spelling] : spellings_in(checkpoint, family)) {
    const formats::Bytes bytes = checkpoint.find(spelling)->bytes;
    for (std::size_t at = 0; wanted.contains(name) && at < bytes.size(); at += kPiece)
      crc.add(checkpoint.read(bytes.subspan(at, std::min(kPiece, bytes.size() - at))));
  }
  return crc.text();
}

void merge_adapter(const Location& location, StoredModel& model) {
  const fs::path& folder = location.found.folder;
  const AdapterConfig config = read_adapter_config(folder);
  formats::Checkpoint adapter = formats::Checkpoint::open(adapter_weights_in(folder));
  adapter.verify();
  const std::string base_file = model.checkpoint.path().string();
  if (model.checkpoint.is_int8())
    refuse("{}: its base, {}, is in int8; merge it with the float model, and quantize that", folder.string(),
           base_file);
  const JsonFields fields(*model.config, model.config_where);
  const Family& family = find_family(fields);
  const auto differs = [&](const char* key, const auto& compute) {
    return adapter.metadata().contains(key) && adapter.metadata().at(key) != compute();
  };
  if (differs(kConfigChecksumKey, [&] { return config.checksum; })) {
    refuse("{}: is not as Tamis saved it; only base_model_name_or_path and revision may be changed",
           (folder / formats::kAdapterConfigFile).string());
  }
  if (differs(kBaseChecksumKey, [&] {
        return checksum_of_encoder(model.checkpoint, family, family.read_config(ConfigReader(fields)));
      })) {
    refuse(
        "{}: its base, {}, is not the one that it was trained on; restore that, or give its place as "
        "base_model_name_or_path in {}",
        folder.string(), base_file, formats::kAdapterConfigFile);
  }

  Merger merger(config, adapter, model.checkpoint, family);
  merger.run();
  Json adapted = *model.config;
  if (const fs::path own = folder / formats::kConfigFile; fs::exists(own)) {
    adapted = read_json_object(own);
    model.config_where = own.string();
  }
  describe_adapted(adapted, config, family, merger, folder.string());
  model.config = std::make_shared<const Json>(std::move(adapted));
  model.checkpoint.set_checksum(adapter.checksum());
}

}  // namespace tamis::model
