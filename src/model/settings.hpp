// All that a classifier needs beyond its weights. transformers' share of it lives in config.json, and the
// rest in tamis.json, which docs/formats.md describes.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "model/abstention_file.hpp"
#include "model/family.hpp"
#include "tamis/train.hpp"
#include "text/tokenizer.hpp"

namespace tamis::model {

inline constexpr std::string_view kSettingsFile = "tamis.json";

struct Settings {
  std::optional<Head> head;  // unset for a plain encoder
  Task task{};
  std::vector<std::string> labels;
  std::string label_separator;
  std::vector<std::string> text_columns;
  std::vector<std::string> label_columns;
  int max_length = 0;  // 0: the model's limit
  LongText long_text = LongText::head;
  int max_windows = 0;
  double temperature = 1;
  std::vector<float> thresholds;
  std::string base_model;
  std::string base_commit;
  std::string training;  // a JSON object that says how it was trained; empty if unknown
  std::optional<Abstention> abstention;
  bool sentence_encoder = false;  // of a copy that lacks the files of sentence-transformers
  std::string calibrated_for;     // as read: the checksum of the weights that the calibration was fitted to
  bool bare_score = false;        // see ModelInfo
  std::optional<Task> read_as;    // of a copy that was loaded with another task than its files state
  bool viterbi = false;           // a tagger that Tamis trained: it has its own words, and only valid tags

  bool is_tagger() const { return describe_task(task).per_word; }
  text::WordRule word_rule() const {
    return !is_tagger() ? text::WordRule::none : viterbi ? text::WordRule::letters : text::WordRule::pipeline;
  }
  bool is_calibrated() const { return temperature != 1 || !thresholds.empty() || abstention; }
  void drop_calibration() {
    temperature = 1;
    thresholds.clear();
    abstention.reset();
  }

  void set_fit(const text::Fit& fit) {
    max_length = fit.max_length;
    long_text = fit.policy;
    max_windows = fit.max_windows;
  }

  Index outputs() const {
    const auto count = static_cast<Index>(labels.size());
    return head == Head::mean_max && describe_task(task).is_binary(labels.size()) ? 1 : count;
  }
};

// As the command line and tamis.json spell them.
// In the order of their enumerations.
inline constexpr std::array<std::string_view, 5> kHeadNames = {"default", "cls", "mean", "mean-max",
                                                               "mean-norm"};
inline constexpr std::array<std::string_view, 3> kLongTextNames = {"head", "head-tail", "windows"};
std::string_view name_of(Head head);
std::string_view name_of(LongText policy);

// Defaults, if the folder has no tamis.json.
Settings read_settings_file(const fs::path& folder);
// After the weights, the config and the tokenizer, whose checksums it records.
void write_settings_file(const fs::path& folder, const Settings& settings);
// Refuses a folder whose files are not those.
void check_saved_files(const fs::path& folder);

// The task that config.json states, if any.
std::optional<Task> read_problem_type(const JsonFields& config);

// The base model's config, changed to describe the saved one.
Json saved_config(const Json& base, const Family& family, const Settings& settings);
void write_config_file(const fs::path& folder, const Json& base, const Family& family,
                       const Settings& settings);

}  // namespace tamis::model
