#include "model/source.hpp"

#include <algorithm>
#include <chrono>
#include <future>
#include <map>
#include <nlohmann/json.hpp>

#include "base/notes.hpp"
#include "base/staged_folder.hpp"
#include "model/cascade_folder.hpp"
#include "model/folder_stamp.hpp"
#include "model/layouts.hpp"
#include "model/network.hpp"
#include "model/seal.hpp"
#include "model/sentence_modules.hpp"
#include "model/standard_head.hpp"
#include "tasks/kind.hpp"

namespace tamis::model {
namespace {

constexpr int kUsualWindows = 8;
constexpr int kMostWindows = 256;
constexpr int kOpeningAttempts = 3;

struct ConfigFile {
  ConfigFile(std::shared_ptr<const Json> contents, const std::string& where)
      : json(std::move(contents)),
        fields(*json, where),
        family(find_family(fields)),
        config(family.read_config(ConfigReader(fields))) {
    ConfigReader(fields).check(config);
  }

  std::shared_ptr<const Json> json;
  JsonFields fields;
  const Family& family;
  Config config;
};

// What was derived from other weights than those in use is left out, and said so.
void drop_stale(const fs::path& folder, const formats::Checkpoint& checkpoint, Settings& settings,
                Observer& observer) {
  const fs::path file = folder / kSettingsFile;
  for (const std::string_view other : formats::kWeightsFiles) {
    const bool in_int8 = checkpoint.is_int8() || other == formats::kInt8WeightsFile;
    if (in_int8 && other != checkpoint.path().filename() && fs::exists(folder / other)) {
      warn(&observer, "{} is used, and {} beside it is not; delete the one that is out of date",
           checkpoint.path().string(), other);
    }
  }
  if (settings.calibrated_for.empty() || settings.calibrated_for == checkpoint.checksum()) return;
  warn(
      &observer,
      "{}: its temperature, thresholds and abstention were fitted to other weights, and are not used; to use "
      "them, delete its line \"calibrated_for\"",
      file.string());
  settings.drop_calibration();
}

Settings complete_settings(Settings settings, const fs::path& folder, const ConfigFile& file,
                           const formats::Checkpoint& checkpoint, std::optional<Task> task,
                           Observer& observer) {
  const bool own_head =
      checkpoint.find(fmt::format("{}.weight", head_layout(file.family, Head::cls).output)) != nullptr;
  if (own_head && settings.head.value_or(Head::standard) == Head::standard) {
    refuse(
        "{}: the weights have a head of Tamis's own, but {} does not describe it; copy that file with the "
        "model",
        folder.string(), kSettingsFile);
  }
  if (!task) task = settings.read_as;
  if (settings.head.value_or(Head::standard) == Head::standard)
    read_standard_head({folder, file.fields, file.family, checkpoint}, task, settings, observer);
  if (task && settings.head) impose_task(*task, folder.string(), settings, observer);
  if (settings.head && settings.labels.size() < tasks::kind_of(settings.task).facts.fewest_labels) {
    refuse("{}: the model has a classifier but too few labels", folder.string());
  }
  if (!settings.thresholds.empty() && settings.thresholds.size() != settings.labels.size()) {
    refuse("{}: {} has {} thresholds for {} labels", folder.string(), kSettingsFile,
           settings.thresholds.size(), settings.labels.size());
  }
  const KnownTexts* known = settings.abstention ? settings.abstention->known.get() : nullptr;
  if (known != nullptr && known->vectors.width != 2 * file.config.hidden)
    refuse("{}: {} is another model's; run `tamis calibrate` again", folder.string(), kKnownTextsFile);
  return settings;
}

Source read_source(const std::string& name, const Location& location, const std::optional<std::string>& head,
                   const Reading& reading, Observer& observer) {
  const fs::path& folder = location.found.folder;
  StoredModel stored = read_stored_model(location, head, observer);
  // The tokenizer is built on one core, and the weights are verified meanwhile.
  std::future<void> verified = std::async([&] { stored.checkpoint.verify(); });
  const ConfigFile file(stored.config, stored.config_where);
  Settings settings = head == "" ? Settings() : read_settings_file(folder);
  check_saved_files(folder);
  drop_stale(folder, stored.checkpoint, settings, observer);
  const bool has_modules = head != "" && !settings.head && fs::exists(folder / kModulesFile);
  if (head != "")
    settings =
        complete_settings(std::move(settings), folder, file, stored.checkpoint, reading.task, observer);
  text::Tokenizer tokenizer = text::Tokenizer::load(location.tokenizer_folder());
  if (!tokenizer.guess().empty()) observer.on_note(tokenizer.guess());
  if (tokenizer.id_limit() > file.config.vocabulary) {
    refuse("{}: the tokenizer has {} tokens but the model only {}; they do not belong together",
           folder.string(), tokenizer.id_limit(), file.config.vocabulary);
  }
  verified.get();
  Source source{name,
                folder,
                location.found.commit,
                file.json,
                &file.family,
                file.config,
                std::move(settings),
                std::move(tokenizer),
                std::move(stored.checkpoint)};
  source.has_modules = has_modules;
  if (location.base && !source.settings.head && !has_modules &&
      fs::exists(location.base->found.folder / kModulesFile)) {
    warn(&observer,
         "{}: the pooling and other modules of its base are not applied; copy its {} and their files here",
         name, kModulesFile);
  }
  if (source.has_setfit_head() && !reading.takes_modules)
    warn(&observer, "{}: only its encoder is used here, and not SetFit's {}", name, formats::kSetFitHeadFile);
  return source;
}

}  // namespace

text::Fit Source::fit(int max_length, std::optional<LongText> policy, int max_windows) const {
  const auto limit = static_cast<int>(config.length_limit());
  if (max_length == 0) max_length = settings.max_length;
  if (max_length == 0) max_length = std::min(limit, tokenizer.model_max_length().value_or(limit));
  const int shortest = tokenizer.special_count(/*pair=*/false) + 1;
  if (max_length < shortest || max_length > limit) {
    refuse("@max_length is {}, but {} takes from {} to {} tokens", max_length, name, shortest, limit);
  }
  const LongText chosen = policy.value_or(settings.long_text);
  if (chosen != LongText::windows) return {max_length, chosen, 1};
  if (max_windows == 0 && settings.long_text == LongText::windows) max_windows = settings.max_windows;
  if (max_windows == 0) max_windows = kUsualWindows;
  if (max_windows < 1 || max_windows > kMostWindows)
    refuse("@max_windows must be from 1 to {}", kMostWindows);
  return {max_length, chosen, max_windows};
}

bool Source::is_sentence_encoder() const {
  // A cache that an earlier release filled lacks the file.
  return !settings.head && (settings.sentence_encoder || fs::exists(folder / kModulesFile) ||
                            name.starts_with("sentence-transformers/"));
}

bool Source::has_setfit_head() const {
  return has_modules && !settings.head && fs::exists(folder / formats::kSetFitHeadFile);
}

void Source::require_classifier() const {
  if (has_setfit_head())
    refuse("{}: SetFit's {} cannot be used for this; fine-tune the model with `tamis train`", name,
           formats::kSetFitHeadFile);
  if (has_modules && !settings.head && formats::is_cross_encoder(folder))
    refuse(
        "{}: a CrossEncoder whose head is a list of modules is not implemented; only transformers' own head "
        "is",
        name);
  if (!settings.head)
    refuse("{}: has no classifier head; fine-tune it with `tamis train`, name @classes, or use `tamis embed`",
           name);
}

void Source::refuse_tagger(const char* command) const {
  if (settings.is_tagger())
    refuse("{}: is a tagger, and `{}` is for models that label whole texts", name, command);
}

void Source::require_float(const char* purpose) const {
  if (checkpoint.is_int8())
    refuse("{}: an int8 model cannot be {}; use the model that it was made from", name, MarkedText(purpose));
}

void Source::keep_layers(Index count) {
  std::map<std::string, std::string> new_numbers;
  std::vector<std::string_view> kinds;
  for (Index layer = 0; layer < count; ++layer) {
    const Index old = count == 1 ? 0 : (layer * (config.layers - 1) + (count - 1) / 2) / (count - 1);
    new_numbers[std::to_string(old)] = std::to_string(layer);
    if (family->kind_of_layer != nullptr) kinds.push_back(family->kind_of_layer(config, old));
  }
  // In every family, the only number in a tensor's name that has dots on both sides is its layer's.
  checkpoint.translate([&](std::string tensor, formats::StoredTensor stored) {
    for (std::size_t begin = 0, end = 0; (end = tensor.find('.', begin)) != std::string::npos;
         begin = end + 1) {
      if (end == begin || tensor.find_first_not_of("0123456789", begin) != end) continue;
      const auto kept = new_numbers.find(tensor.substr(begin, end - begin));
      if (kept == new_numbers.end()) return;
      tensor.replace(begin, end - begin, kept->second);
      break;
    }
    checkpoint.add(tensor, std::move(stored));
  });
  Json changed = *config_json;
  changed[std::string(family->layers_key)] = count;
  if (!kinds.empty()) changed[std::string(family->kinds_key)] = kinds;
  config = family->read_config(ConfigReader(JsonFields(changed, name)));
  config_json = std::make_shared<const Json>(std::move(changed));
}

void Source::relabel(std::vector<std::string> labels, std::span<const std::optional<std::size_t>> old_ids) {
  const std::string layer(head_layout(*family, settings.head.value_or(Head::standard)).output);
  // One logit for two labels is the second's, and the first's is 0.
  const Index outputs = settings.outputs();
  const std::size_t implied = settings.labels.size() - outputs;
  checkpoint.translate([&](const std::string& tensor, formats::StoredTensor stored) {
    const bool is_output = tensor == layer + ".weight" || tensor == layer + ".bias";
    // bind_weights refuses a tensor of another shape.
    if (is_output && !stored.shape.empty() && stored.shape[0] == outputs) {
      const std::size_t row_bytes = stored.bytes.size() / outputs;
      const std::span<std::byte> rows = checkpoint.keep(old_ids.size() * row_bytes);
      std::ranges::fill(rows, std::byte{});
      for (std::size_t id = 0; id < old_ids.size(); ++id) {
        if (const std::optional<std::size_t> old = old_ids[id]; old && *old >= implied)
          checkpoint.read(stored.bytes.subspan((*old - implied) * row_bytes, row_bytes),
                          rows.data() + id * row_bytes);
      }
      stored.bytes = rows;
      stored.shape[0] = std::ssize(old_ids);
    }
    checkpoint.add(tensor, std::move(stored));
  });
  settings.labels = std::move(labels);
}

Source open_source(const std::string& name, const std::string& revision, Observer* observer,
                   const std::optional<std::string>& head, const Reading& reading) {
  if (is_cascade(name)) {
    refuse("{}: is a cascade of two models, and this takes one; give {} or {}", name,
           (fs::path(name) / kSmallFolder).string(), (fs::path(name) / kLargeFolder).string());
  }
  // A cascade whose config is damaged may not look like one.
  check_seal(fs::path(name) / formats::kConfigFile, {});
  if (std::error_code ignored; !fs::exists(name, ignored) && fs::exists(folder_aside(name), ignored))
    refuse("{}: its last save is unfinished; the model from before is in {}", name,
           folder_aside(name).string());
  const auto began = std::chrono::steady_clock::now();
  const Location location = locate(
      {.name = name, .revision = revision, .observer = observer, .check_config = [&](const fs::path& folder) {
         if (is_cascade(folder))
           refuse("{}: is a cascade, which is read from a folder only; download it whole, and give that",
                  name);
         const fs::path file = folder / formats::kConfigFile;
         const ConfigFile refuses_if_unsupported(std::make_shared<const Json>(read_json_object(file)),
                                                 file.string());
       }});
  const std::chrono::duration<double> fetching = std::chrono::steady_clock::now() - began;
  Observer silent;
  // A run that is still training replaces its folder from time to time.
  for (int attempt = 0; attempt < kOpeningAttempts; ++attempt) {
    const FolderStamp stamp(location.found.folder);
    try {
      Source source = read_source(name, location, head, reading, observer != nullptr ? *observer : silent);
      source.seconds_fetching = fetching.count();
      if (!stamp.changed()) return source;
    } catch (const Error&) {
      if (!stamp.changed()) throw;
    }
  }
  fail_changed(name);
}

}  // namespace tamis::model
