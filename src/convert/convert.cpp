#include "convert/convert.hpp"

#include <algorithm>
#include <set>

#include "base/notes.hpp"
#include "base/staged_folder.hpp"
#include "convert/answers.hpp"
#include "convert/writers.hpp"
#include "formats/torch_file.hpp"
#include "model/layouts.hpp"
#include "tamis/claim.hpp"

namespace tamis::conversion {
namespace {

bool is_folder_format(ModelFormat format) { return format == ModelFormat::hf || format == ModelFormat::tf; }

void check_target(const ConvertOptions& options) {
  const fs::path& target = options.target;
  if (options.encoder_only && !options.head.empty())
    refuse("@head and @encoder_only contradict each other; give one of them");
  if (target.empty()) refuse("there is no target; give a path to write to");
  if (options.check_only) return;
  const bool folder = is_folder_format(options.format);
  std::error_code ignored;
  if (!folder && (!target.has_filename() || fs::is_directory(target, ignored)))
    refuse("{}: is a folder, and this format is one file; give the file's name", target.string());
  if (fs::equivalent(target, fs::current_path(), ignored))
    refuse("the target cannot be the current folder; name one inside it");
}

void require_vacant(const fs::path& target) {
  std::error_code ignored;
  const bool empty_folder = fs::is_directory(target, ignored) && fs::is_empty(target, ignored);
  if (fs::exists(fs::symlink_status(target, ignored)) && !empty_folder)
    refuse("{}: exists already; delete it, or choose another target", target.string());
}

constexpr std::string_view kUnusedHead = "a head that is not converted";

std::string_view why_left_out(const std::string& name) {
  const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  if (model::is_tensorflow_training_state(name)) return "the optimiser's state";
  if (name.ends_with("_ids") || name.ends_with(".version")) return "bookkeeping, not weights";
  if (name.starts_with("cls.") || name.starts_with("vocab_") || has("cls/") || has("lm_head"))
    return "pretraining's head";
  if (has(".layers.")) return "a spare copy";
  return has("pooler") ? "a pooler that nothing uses" : kUnusedHead;
}

ConvertResult account_for_tensors(const formats::Checkpoint& checkpoint,
                                  std::span<const formats::NamedTensor> written) {
  std::set<const std::byte*> addresses;
  for (const formats::NamedTensor& tensor : written) addresses.insert(tensor.values.data);
  const bool renamed =
      std::ranges::any_of(checkpoint.tensors(), [](const auto& item) { return !item.second.origin.empty(); });
  std::set<std::string> converted;
  ConvertResult result;
  for (const auto& [name, tensor] : checkpoint.tensors()) {
    // The reader made it up, so it is not the file's.
    if (renamed && tensor.origin.empty()) continue;
    const std::string& origin = renamed ? tensor.origin : name;
    const std::string_view reason = tensor.bytes.empty() ? "empty" : why_left_out(origin);
    // Pretraining's head and the spare copies may share memory with tensors that are written.
    if (addresses.contains(tensor.bytes.data()) && !reason.starts_with("pretraining") &&
        !name.starts_with("fairseq/")) {
      converted.insert(origin);
    } else {
      result.left_out.push_back({origin, std::string(reason)});
    }
  }
  result.converted.assign(converted.begin(), converted.end());
  return result;
}

class Conversion {
 public:
  Conversion(const ConvertOptions& options, Backend& backend, ThreadPool& pool)
      : options_(options),
        tape_(backend),
        pool_(pool),
        original_(open(options.source, options.revision, options.head, options.observer), {}) {
    original_.source.require_float("converted");
    // The other formats' writers take the tensors where they lie.
    if (options.format != ModelFormat::hf) original_.source.checkpoint.hold();
  }

  ConvertResult account() const { return account_for_tensors(original_.source.checkpoint, tensors()); }

  bool abstains() const { return original_.source.settings.abstention.has_value(); }

  void write(const fs::path& path) const {
    switch (options_.format) {
      case ModelFormat::hf:
        return write_transformers_folder(original_, path);
      case ModelFormat::torch:
        return formats::write_state_dict(path, tensors());
      case ModelFormat::tf:
        return write_tensorflow_folder(original_, path);
      case ModelFormat::onnx:
        return write_onnx(original_, tape_.backend(), path);
    }
  }

  void compare(const fs::path& path, ConvertResult& result) {
    const std::vector<Text> texts = sample_texts(original_.source);
    const Answers expected = answers_of(original_, texts, tape_, pool_);
    original_.require_finite(expected.hidden);
    original_.require_finite(expected.logits);
    std::optional<infer::OpenedModel> copy;
    if (options_.format != ModelFormat::onnx) copy.emplace(read_back(path), LoadOptions());
    Difference found = difference(copy ? answers_of(*copy, texts, tape_, pool_)
                                       : answers_of_onnx(path, original_, texts, tape_.backend()),
                                  expected);
    if (copy && found.largest <= found.tolerance)
      found.mismatch = unseen_difference(*copy, original_, found.tolerance);
    result.texts = static_cast<int>(texts.size());
    result.max_difference = found.largest;
    result.tolerance = found.tolerance;
    if (found.largest <= found.tolerance && found.mismatch.empty()) return;
    const std::string how =
        found.mismatch.empty()
            ? fmt::format("by up to {:.3g}, where rounding explains {:.1g}", found.largest, found.tolerance)
            : "in " + found.mismatch;
    fail("{}: its answers differ from those of {} {}{}", options_.target.string(), options_.source, how,
         options_.check_only ? "" : "; nothing was written");
  }

 private:
  model::Source open(const std::string& name, const std::string& revision, const std::string& head,
                     Observer* observer) const {
    model::Source source = model::open_source(
        name, revision, observer, options_.encoder_only || !head.empty() ? std::optional(head) : std::nullopt,
        {.takes_modules = options_.format == ModelFormat::hf});
    // That layout has no head for tokens, which is then left out with a warning.
    if (source.settings.is_tagger() && options_.format == ModelFormat::tf) source.settings = {};
    if (source.has_modules && !source.settings.head && options_.format != ModelFormat::hf)
      note(observer, "{}: only its encoder is converted, without the pooling and the rest of modules.json",
           name);
    return source;
  }

  std::vector<formats::NamedTensor> tensors() const {
    if (options_.format == ModelFormat::tf) return tensorflow_tensors(original_);
    return transformers_tensors(original_.network, /*with_unused=*/options_.format != ModelFormat::onnx);
  }

  model::Source read_back(const fs::path& path) const {
    const model::Source& from = original_.source;
    if (options_.format == ModelFormat::torch)
      return {path.string(),
              {},
              {},
              from.config_json,
              from.family,
              from.config,
              from.settings,
              from.tokenizer,
              formats::open_state_dict(path)};
    model::Source copy = open(path.string(), "", "", nullptr);
    if ((copy.checkpoint.format() == formats::Format::tensorflow) != (options_.format == ModelFormat::tf))
      refuse("{}: its weights, {}, are not in the format that @to names", path.string(),
             copy.checkpoint.path().filename().string());
    return copy;
  }

  const ConvertOptions& options_;
  Tape tape_;
  ThreadPool& pool_;
  infer::OpenedModel original_;
};

// The main file goes last, so that it never lacks a companion.
void move_files_out(const fs::path& staging, const fs::path& target) {
  std::vector<fs::path> files(fs::directory_iterator(staging), {});
  std::ranges::sort(files, std::greater());
  const fs::path folder = staging.parent_path();
  for (const fs::path& file : files) {
    if (fs::exists(folder / file.filename()))
      refuse("{}: exists already; delete it, or choose another target than {}",
             (folder / file.filename()).string(), target.string());
  }
  for (const fs::path& file : files) fs::rename(file, folder / file.filename());
  sync_folder(folder);
}

}  // namespace

ConvertResult run_convert(const ConvertOptions& options, Backend& backend, ThreadPool& pool,
                          const std::function<void(const fs::path&)>& after_writing) {
  check_target(options);
  std::optional<Claim> claim;
  if (!options.check_only) {
    make_folder_above(options.target);
    claim.emplace(options.target);
    require_vacant(options.target);
  }
  Conversion conversion(options, backend, pool);
  ConvertResult result = conversion.account();
  if (options.check_only) {
    conversion.compare(options.target, result);
    return result;
  }
  StagedFolder staged(options.target);
  const bool folder = is_folder_format(options.format);
  const fs::path path = folder ? staged.path() : staged.path() / options.target.filename();
  conversion.write(path);
  if (after_writing) after_writing(path);
  conversion.compare(path, result);
  require_vacant(options.target);
  if (folder) {
    staged.commit();
  } else {
    move_files_out(staged.path(), options.target);
  }
  if (!folder && conversion.abstains())
    warn(options.observer, "the source abstains, but {} holds only its weights, and answers every text",
         options.target.string());
  const auto head = std::ranges::find(result.left_out, kUnusedHead, &LeftOutTensor::reason);
  if (head != result.left_out.end() && !options.encoder_only && options.head.empty() &&
      options.observer != nullptr) {
    warn(options.observer, "{} belongs to a head that is not a text classifier's, and was left out",
         in_quotes(head->name));
  }
  return result;
}

}  // namespace tamis::conversion
