#include "train/state.hpp"

#include <nlohmann/json.hpp>

#include "backend/transfer.hpp"
#include "base/errors.hpp"
#include "base/json.hpp"

namespace tamis::training {
namespace {

constexpr std::string_view kStateVersion = "1";
constexpr std::string_view kLogitsPrefix = "logits/";
constexpr const char* kLogTensor = "log";

struct NamedMatrix {
  std::string name;
  Matrix matrix;
};

// By transformers' names, so that the file does not depend on which tensors a release fuses.
std::vector<NamedMatrix> optimizer_matrices(const Optimizer& optimizer) {
  std::vector<NamedMatrix> all;
  for (const Optimizer::Entry& entry : optimizer.entries()) {
    const model::TensorEntry& tensor = *entry.tensor;
    for (Index part = 0; part < tensor.parts(); ++part) {
      const auto add = [&](std::string_view kind, const Matrix& whole) {
        all.push_back({fmt::format("{}/{}", kind, tensor.names[part]),
                       tensor.parts() == 1 ? whole : tensor.part_of(whole, part)});
      };
      add("value", tensor.parameter.value);
      add("first_moment", entry.first_moment);
      add("second_moment", entry.second_moment);
    }
  }
  return all;
}

// Calls visit(key, field) for each number.
template <class Record, class Visit>
void for_each_number(Record& progress, const Optimizer& optimizer, const Visit& visit) {
  visit("step", progress.step);
  visit("tokens", progress.tokens);
  visit("seconds", progress.seconds);
  visit("loss", progress.loss);
  visit("validated_step", progress.validated_step);
  visit("best_step", progress.best_step);
  visit("best_score", progress.best_score);
  visit("best_loss", progress.best_loss);
  visit("stale_validations", progress.stale_validations);
  visit("planned_steps", progress.planned_steps);
  visit("spent_seconds", progress.spent_seconds);
  visit("refit_seconds", progress.refit_seconds);
  for (const Optimizer::Entry& entry : optimizer.entries()) {
    if (entry.tensor->parameter.untouched) visit("untouched_scale", entry.tensor->parameter.untouched_scale);
  }
}

formats::Checkpoint open_state(const fs::path& file) {
  formats::Checkpoint state = formats::Checkpoint::open_file(file);
  state.require_version(kStateVersion);
  return state;
}

const std::string& state_metadata(const formats::Checkpoint& state, const std::string& key) {
  const auto found = state.metadata().find(key);
  if (found == state.metadata().end())
    refuse("{}: has no {}, so it is not a training state", state.path().string(), key);
  return found->second;
}

StateHeader header_of(const formats::Checkpoint& state) {
  return {state_metadata(state, "run"), state_metadata(state, "runtime")};
}

}  // namespace

void write_state(const fs::path& file, const StateHeader& header, const Progress& progress,
                 const Optimizer& optimizer) {
  std::vector<NamedMatrix> matrices = optimizer_matrices(optimizer);
  const std::size_t on_device = matrices.size();
  for (const auto& [name, logits] : progress.logits) {
    matrices.push_back(
        {std::string(kLogitsPrefix) + name, Matrix::over(logits.data(), DType::f32, 1, std::ssize(logits))});
  }
  std::vector<formats::TensorSpec> specs;
  specs.reserve(matrices.size() + 1);
  for (const auto& [name, matrix] : matrices) specs.push_back({name, DType::f32, {matrix.rows, matrix.cols}});
  if (!progress.log.empty()) specs.push_back({kLogTensor, DType::i8, {std::ssize(progress.log)}});
  Json numbers;
  for_each_number(progress, optimizer, [&](const char* key, auto value) { numbers[key] = value; });

  formats::SafetensorsWriter writer(file, specs,
                                    {{"format_version", std::string(kStateVersion)},
                                     {"run", header.run},
                                     {"runtime", header.runtime},
                                     {"progress", numbers.dump()}});
  const auto write = [&](const Matrix& matrix) {
    writer.write({matrix.data, matrix.size() * sizeof(float)});
  };
  for (const auto& [name, matrix] : std::span(matrices).first(on_device))
    write(Fetched(optimizer.backend(), matrix));
  for (const auto& [name, matrix] : std::span(matrices).subspan(on_device)) write(matrix);
  if (!progress.log.empty()) writer.write(std::as_bytes(std::span(progress.log)));
  writer.commit();
}

std::string pack_progress(const Progress& progress, const Optimizer& optimizer) {
  Json packed{{"logits", progress.logits}};
  for_each_number(progress, optimizer, [&](const char* key, auto value) { packed[key] = value; });
  return packed.dump();
}

Progress unpack_progress(const std::string& packed, const Optimizer& optimizer) {
  const Json fields = Json::parse(packed);
  Progress progress;
  fields.at("logits").get_to(progress.logits);
  for_each_number(progress, optimizer, [&](const char* key, auto& value) { fields.at(key).get_to(value); });
  return progress;
}

SavedState::SavedState(const fs::path& file) : file_(open_state(file)) {
  file_.verify();
  header_ = header_of(file_);
}

StateHeader peek_state_header(const fs::path& file) { return header_of(open_state(file)); }

Progress SavedState::restore(const Optimizer& optimizer) const {
  const std::string where = file_.path().string();
  for (const auto& [name, matrix] : optimizer_matrices(optimizer)) {
    const formats::StoredTensor* stored = file_.find(name);
    if (stored == nullptr || stored->dtype != DType::f32 ||
        stored->shape != std::vector{matrix.rows, matrix.cols}) {
      refuse("{}: is damaged: {} is missing or has another shape", where, name);
    }
    fill_from_host(optimizer.backend(), matrix,
                   [&](const Matrix& target) { file_.read(stored->bytes, target.data); });
  }
  optimizer.refresh_operand_copies();
  Progress progress;
  Json numbers = parse_json_object(state_metadata(file_, "progress"), where);
  // An earlier release's state lacks these.
  for (const char* key : {"planned_steps", "spent_seconds", "refit_seconds"}) numbers.emplace(key, 0);
  const JsonFields fields(numbers, where);
  for_each_number(progress, optimizer, [&]<class Number>(const char* key, Number& value) {
    const std::optional<double> stored = fields.number(key);
    if (!stored || (std::is_integral_v<Number> && (*stored < 0 || *stored > 0x1p53))) {
      refuse("{}: is damaged: its {} is missing or out of range", where, key);
    }
    value = static_cast<Number>(*stored);
  });
  for (const auto& [name, stored] : file_.tensors()) {
    if (!name.starts_with(kLogitsPrefix)) continue;
    std::vector<float>& logits = progress.logits[name.substr(kLogitsPrefix.size())];
    logits.resize(stored.bytes.size() / sizeof(float));
    file_.read(stored.bytes.first(logits.size() * sizeof(float)),
               reinterpret_cast<std::byte*>(logits.data()));
  }
  if (const formats::StoredTensor* log = file_.find(kLogTensor))
    progress.log = formats::as_text(file_.read(log->bytes));
  return progress;
}

}  // namespace tamis::training
