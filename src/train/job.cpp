#include "train/job.hpp"

#include <algorithm>
#include <cctype>

#include "base/notes.hpp"
#include "data/label_cells.hpp"
#include "data/language.hpp"
#include "data/split.hpp"

namespace tamis::training {
namespace {

constexpr std::string_view kEnglishModel = "FacebookAI/roberta-base";
constexpr std::string_view kMultilingualModel = "FacebookAI/xlm-roberta-base";
constexpr std::string_view kPretokenizedModel = "google-bert/bert-base-multilingual-cased";
constexpr double kUsualValidFraction = 0.1;
constexpr double kMostHeldOutRows = 5000;

data::Dataset read_training_files(const TrainOptions& options, Observer& observer) {
  TableOptions table = options.table;
  // The groups are those of the validation rows, and training files often lack the column.
  if (!options.valid.empty() || (options.valid_fraction == 0 && !options.test.empty())) table.by.clear();
  return data::read_dataset(
      options.data, {.table = table, .limit = options.limit, .group = options.group, .observer = &observer});
}

std::string choose_model(const TrainOptions& options, const data::Dataset& rows, Observer& observer) {
  if (!options.model.empty()) return options.model;
  const auto chosen = [&](std::string_view name, std::string_view reason) {
    note(&observer, "base model: {}, since {} (@model sets another)", name, reason);
    return std::string(name);
  };
  if (rows.texts.front().tokens)
    return chosen(kPretokenizedModel, "Kaggle's pre-tokenized files hold its ids");
  return data::looks_english(rows.texts) ? chosen(kEnglishModel, "the text looks English")
                                         : chosen(kMultilingualModel, "the text is not all English");
}

bool same_name(std::string_view one, std::string_view other) {
  return std::ranges::equal(
      one, other, [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); });
}

// The labels under which the base model's classifier can be trained further, if there are any.
std::optional<data::LabelSet> continued_labels(const TrainOptions& options, const data::LabelSet& found,
                                               const model::Settings& base) {
  if (!base.head || base.task != found.task || options.head.value_or(*base.head) != *base.head)
    return std::nullopt;
  const auto in_base = [&](const std::string& name) {
    return std::ranges::any_of(base.labels, [&](const std::string& known) { return same_name(name, known); });
  };
  const auto is_id = [&](const std::string& name) {
    return name == std::to_string(&name - found.names.data());
  };
  const bool same_count = found.names.size() == base.labels.size();
  data::LabelSet own = infer::label_set(base);
  own.separator = found.separator;
  if (same_count && (!own.named || std::ranges::equal(found.names, base.labels, same_name))) return found;
  const TaskInfo& task = describe_task(found.task);
  if (!task.probabilities) return same_count ? std::optional(found) : std::nullopt;
  // The user has fixed an order, and it is not the base model's.
  if (!options.label_names.empty() ||
      (!options.positive.empty() && !same_name(options.positive, base.labels.back()))) {
    return std::nullopt;
  }
  // Where the base model's names are numbers, the data's numbers are names too.
  const bool ids =
      std::ranges::all_of(found.names, is_id) && !data::LabelIndex(base.labels).names_are_numbers();
  if (same_count && ids) return own;
  const bool subset = task.exclusive && !ids;
  return (same_count || subset) && std::ranges::all_of(found.names, in_base) ? std::optional(own)
                                                                             : std::nullopt;
}

// Moves some of `rows`, with their `targets`, to the job's validation rows.
void hold_out(Job& job, data::Dataset& rows, data::Targets& targets, ThreadPool& pool) {
  const double usual = std::min(kUsualValidFraction, kMostHeldOutRows / static_cast<double>(rows.size()));
  const data::Split split =
      data::split_rows(rows, targets, {job.options.valid_fraction.value_or(usual), job.options.seed});
  if (split.valid.empty()) {
    warn(&job.observer,
         "too few rows to hold any out, so the model is not validated; give a file with @valid");
    return;
  }
  note(&job.observer, "holding out {} of {} rows for validation (@valid, @valid_fraction)",
       split.valid.size(), rows.size());
  data::Dataset held_out = rows.subset(split.valid);
  job.valid = infer::tokenize_labelled(held_out, targets.subset(split.valid), job.base, job.fit, pool);
  job.valid->source = std::move(held_out);
  rows = rows.subset(split.train);
  targets = targets.subset(split.train);
}

void add_rows(Job& job, data::Dataset rows, const data::LabelSet& labels, ThreadPool& pool) {
  const TrainOptions& options = job.options;
  data::Targets targets = tasks::encode_labels(rows, labels, &job.observer);
  if (!options.valid.empty()) {
    job.valid = job.read_judged(options.valid, "validation", rows.texts, labels, pool);
  } else if (options.valid_fraction != 0) {
    hold_out(job, rows, targets, pool);
  }
  if (!options.test.empty()) job.test = job.read_judged(options.test, "test", rows.texts, labels, pool);
  if (!options.class_weights.empty())
    job.class_weights = tasks::class_weights(options.class_weights, labels, targets);
  job.train = infer::tokenize_labelled(rows, std::move(targets), job.base, job.fit, pool);
  if (const std::int64_t cut = job.train.tokens.truncated_rows(); cut > 0) {
    note(&job.observer, "{} of {} training rows were cut to {} tokens{} (@max_length, @long_text)", cut,
         rows.size(), job.fit.max_length,
         job.fit.max_windows > 1 ? fmt::format(" in {} windows", job.fit.max_windows) : "");
  }
}

}  // namespace

void Job::complete_settings() {
  settings.head = options.head.value_or(base.settings.head.value_or(Head::standard));
  settings.set_fit(fit);
  settings.base_model = base.name;
  settings.base_commit = base.commit;
}

infer::LabelledRows Job::read_judged(const fs::path& file, std::string_view role, std::span<const Text> texts,
                                     const data::LabelSet& labels, ThreadPool& pool) const {
  data::Dataset rows = infer::read_labelled_file(file, options.table, settings, &observer);
  if (const std::size_t shared = data::count_overlap(texts, rows.texts); shared > 0) {
    warn(&observer, "{} of the {} {} rows also occur in the training data, which flatters the scores", shared,
         rows.size(), role);
  }
  infer::LabelledRows labelled =
      infer::tokenize_labelled(rows, tasks::encode_labels(rows, labels, &observer), base, fit, pool);
  labelled.source = std::move(rows);
  return labelled;
}

data::LabelSet labels_in(const data::Dataset& rows, const TrainOptions& options, Observer& observer) {
  return tasks::infer_labels(rows, {.task = options.task,
                                    .positive = options.positive,
                                    .names_file = options.label_names,
                                    .separator = options.label_separator,
                                    .observer = &observer,
                                    .encoding = options.table.encoding});
}

Job prepare_job(const TrainOptions& options, Observer& observer, ThreadPool& pool) {
  data::Dataset rows = read_training_files(options, observer);
  data::LabelSet labels = labels_in(rows, options, observer);
  Job job{options, observer,
          model::open_source(choose_model(options, rows, observer), options.revision, &observer)};
  job.base.require_float("trained");
  const model::Settings& base = job.base.settings;
  if (auto continued = continued_labels(options, labels, base)) {
    labels = std::move(*continued);
    job.new_head = false;
    note(&observer, "training the base model's classifier further, with the labels {}",
         quoted_list(labels.names));
  } else if (base.head) {
    note(&observer, "the base model's classifier has other labels or another head, so a new one replaces it");
  }
  job.fit = job.base.fit(options.max_length, options.long_text, options.max_windows);
  job.settings = {.task = labels.task,
                  .labels = labels.names,
                  .label_separator = labels.separator,
                  .text_columns = rows.text_columns,
                  .label_columns = rows.label_columns};
  job.complete_settings();
  add_rows(job, std::move(rows), labels, pool);
  if (!job.valid && options.patience > 0)
    refuse("@patience needs validation rows; give @valid or @valid_fraction");
  job.plan =
      make_plan(options, job.base.config, job.settings.task, static_cast<Index>(job.train.tokens.size()));
  return job;
}

}  // namespace tamis::training
