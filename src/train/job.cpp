#include "train/job.hpp"

#include <algorithm>

#include "base/notes.hpp"
#include "data/class_names.hpp"
#include "data/split.hpp"
#include "train/continuation.hpp"
#include "train/defaults.hpp"
#include "train/identity.hpp"
#include "train/teamwork.hpp"
#include "train/unlabelled.hpp"

namespace tamis::training {
namespace {

constexpr std::size_t kProbeFolds = 5;

data::Dataset read_training_files(const TrainOptions& options, bool every_row, Observer& observer) {
  TableOptions table = options.table;
  // The groups are those of the validation rows, and training files often lack the column.
  if (!options.valid.empty() || (options.valid_fraction == 0 && !options.test.empty())) table.by.clear();
  const std::optional<data::LabelSet> resumed = resumed_labels(options);
  const std::optional<Task> task = options.task || !resumed ? options.task : resumed->task;
  return data::read_dataset(options.data,
                            {.table = table,
                             .limit = options.limit,
                             .group = options.group,
                             .observer = &observer,
                             .weight = options.weight,
                             .every_row = every_row,
                             .tagged = task ? std::optional(describe_task(*task).per_word) : std::nullopt});
}

// Gives the base model's classifier the new labels, with its own rows for those that remain.
void relabel_base(Job& job, const data::LabelSet& labels,
                  std::span<const std::optional<std::size_t>> old_ids) {
  std::vector<std::string> added;
  std::vector<std::string> dropped = job.base.settings.labels;
  for (std::size_t id = 0; id < old_ids.size(); ++id) {
    job.kept_rows.push_back(old_ids[id].has_value());
    old_ids[id] ? dropped[old_ids[id].value_or(0)].clear() : added.push_back(labels.names[id]);
  }
  std::erase(dropped, "");
  note(&job.observer, "keeping the base model's classifier for {}{}",
       counted(old_ids.size() - added.size(), "label"),
       added.empty() ? "" : ", and adding " + quoted_list(added));
  if (!dropped.empty())
    note(&job.observer, "dropping {}, which no row has@[; list them in @labels to keep them@]",
         quoted_list(dropped));
  job.base.relabel(labels.names, old_ids);
  job.new_head = false;
}

// Opens the base model, and settles the options and how much of its classifier stays. That may fix `labels`.
Job choose_job(const TrainOptions& asked, const data::Dataset& rows, data::LabelSet& labels,
               Observer& observer, Backend& backend) {
  agree_on_time(asked);
  std::optional<Recipe> recipe = resumed_recipe(asked);
  std::optional<Chooser> chooser;
  std::string name =
      recipe ? recipe->options.model : chooser.emplace(asked, rows, labels, observer, backend).choose_model();
  if (name.empty()) name = large_model_for(rows.texts, observer);
  model::Source base = model::open_source(name, asked.revision, &observer);
  base.require_float("trained");
  // A head that the user did not ask for has nothing to do with their labels, whatever they are called.
  const model::Settings given =
      asked.model.empty() || !asked.classes.empty() ? model::Settings() : base.settings;
  const std::optional<data::LabelSet> continued = continued_labels(asked, labels, given);
  const auto old_ids =
      continued ? std::vector<std::optional<std::size_t>>() : shared_labels(asked, labels, given);
  const Chooser::Start start{
      .continues = continued || !old_ids.empty(),
      .relabels = !old_ids.empty(),
      .adds_labels = !std::ranges::all_of(old_ids, &std::optional<std::size_t>::has_value),
      .labelling_cost = labelling_cost(asked, base, observer)};
  const Recipe settled = chooser ? chooser->choose_rest(base, start) : recipe.value_or(Recipe());

  Job job{.options = settled.options,
          .observer = observer,
          .base = std::move(base),
          .method = settled.method,
          .choices = settled.stored};
  if (given.abstention)
    warn(&observer, "the base model abstains, and the new one will not until it is calibrated again");
  if (continued) {
    labels = *continued;
    job.new_head = false;
    note(&observer, "training the base model's classifier further, with the labels {}",
         quoted_list(labels.names));
  } else if (job.method.keeps_head_rows && !old_ids.empty()) {
    relabel_base(job, labels, old_ids);
  } else if (given.head) {
    note(&observer, "the base model's classifier has other labels or another head, so a new one replaces it");
  }
  return job;
}

// Moves some of `rows`, with their `targets`, to the job's validation rows.
void hold_out(Job& job, data::Dataset& rows, data::Targets& targets, ThreadPool& pool) {
  const double usual = usual_valid_fraction(static_cast<double>(rows.size()));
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
  job.valid =
      infer::tokenize_labelled(held_out, targets.subset(split.valid), job.base, job.fit, pool, &job.observer);
  job.valid->source = std::move(held_out);
  rows = rows.subset(split.train);
  targets = targets.subset(split.train);
}

// Appends a row for each label whose name says what its rows are about.
void add_class_names(Job& job, const Text& example, ThreadPool& pool) {
  const std::vector<std::string>& names = job.settings.labels;
  const auto descriptive = std::ranges::count_if(names, data::is_descriptive);
  if (!describe_task(job.settings.task).probabilities || example.second || example.tokens ||
      2 * descriptive <= std::ssize(names))
    return;
  data::Targets& targets = job.train.targets;
  const auto weight = static_cast<float>(targets.mean_weight());
  for (std::uint32_t id = 0; id < names.size(); ++id) {
    if (!data::is_descriptive(names[id])) continue;
    job.train.tokens.append({std::vector{Text{data::spelled_out(names[id])}}, job.base, job.fit, pool}, 0);
    targets.add_row(id);
    if (!targets.weights.empty()) targets.weights.push_back(weight);
  }
  note(&job.observer, "the names of {} are rows too", counted(descriptive, "label"));
}

// With few labels, the job's own rows stay apart from the names, to be scored by themselves.
void add_few_rows(Job& job, data::Dataset rows, ThreadPool& pool) {
  const data::Targets& targets = job.train.targets;
  const std::size_t folds = std::min(kProbeFolds, data::most_folds(rows));
  const bool scorable = !job.valid && job.labeller.empty();
  if (scorable && folds > 1 && rows.size() >= 2 * std::max<std::size_t>(targets.width, 2)) {
    job.folds = data::fold_rows(rows, targets, folds, job.options.seed);
    note(&job.observer,
         "too few rows to hold any out: training on all, and cross-validating the head in {} folds{}", folds,
         job.new_head ? "" : "; rows that the base model was trained on flatter that score");
  } else if (scorable) {
    warn(&job.observer,
         "too few rows to hold any out, so the model is not validated; give a file with @valid");
  }
  job.as_given = job.train;
  add_class_names(job, rows.texts.front(), pool);
  job.as_given->source = std::move(rows);
}

// A new class takes rows from the old ones that are like it. Counting theirs double moves the borders back.
void guard_old_classes(const Job& job, data::Targets& targets) {
  if (job.kept_rows.empty() || !job.fits_head() || !describe_task(job.settings.task).exclusive) return;
  note(&job.observer, "the old classes' rows count double, to guard them against the new");
  while (targets.weights.size() < targets.rows) targets.weights.push_back(1);
  std::vector<bool> rowless = job.kept_rows;
  for (std::size_t row = 0; row < targets.rows; ++row) {
    const auto id = std::ranges::max_element(targets.row(row)) - targets.row(row).begin();
    if (job.kept_rows[id]) targets.weights.edit(row) *= 2;
    rowless[id] = false;
  }
  if (const auto count = std::count(rowless.begin(), rowless.end(), true); count > 0)
    warn(&job.observer,
         "there are no rows for {} of the base model, so nothing guards against forgetting; add a few",
         counted(count, "label"));
}

// A tagger learns from each window as from a row, so that a long text fills many steps and not the memory.
void set_windows_apart(Job& job) {
  const infer::LabelledRows& whole = job.train;
  infer::LabelledRows apart{whole.tokens.by_window(), {whole.targets.width, {}}};
  if (apart.tokens.size() == whole.tokens.size()) return;
  apart.targets.rows = apart.tokens.size();
  Ragged<float>& ids = apart.targets.tagged.emplace(data::TaggedRows()).ids;
  const Ragged<Word>& words = apart.tokens.words();
  for (std::size_t row = 0; row < whole.tokens.size(); ++row) {
    std::span<const float> left = whole.targets.row(row);
    for (Index window = 0; window < whole.tokens.windows(row); ++window) {
      const std::size_t count = words[ids.size()].size();
      ids.push_back(left.first(count));
      left = left.subspan(count);
      if (!whole.targets.weights.empty()) apart.targets.weights.push_back(whole.targets.weights[row]);
    }
  }
  note(&job.observer,
       "the training rows make {} windows of up to {} tokens (@max_length), and each counts as a row",
       apart.tokens.size(), job.fit.max_length);
  job.as_given = std::exchange(job.train, std::move(apart));
}

void check_tagger_options(const TrainOptions& options) {
  const char* given = options.head.value_or(Head::standard) != Head::standard              ? "@head"
                      : options.long_text.value_or(LongText::windows) != LongText::windows ? "@long_text"
                      : options.max_windows > 0                                            ? "@max_windows"
                                                                                           : nullptr;
  if (given != nullptr)
    refuse("{} is not for a tagger, which has one head and reads all of a text; leave it out",
           MarkedText(given));
}

void add_rows(Job& job, data::Dataset rows, data::Targets targets, const data::LabelSet& labels,
              ThreadPool& pool) {
  const TrainOptions& options = job.options;
  if (!options.valid.empty()) {
    job.valid = job.read_judged(options.valid, "validation", rows.texts, labels, pool);
  } else if (options.valid_fraction != 0) {
    hold_out(job, rows, targets, pool);
  }
  if (!options.test.empty()) job.test = job.read_judged(options.test, "test", rows.texts, labels, pool);
  if (!options.class_weights.empty())
    job.class_weights = tasks::class_weights(options.class_weights, labels, targets);
  guard_old_classes(job, targets);
  job.train = infer::tokenize_labelled(rows, std::move(targets), job.base, job.fit, pool, &job.observer);
  if (const std::int64_t cut = job.train.tokens.truncated_rows(); cut > 0) {
    note(&job.observer, "{} of {} training rows were cut to {} tokens{} (@max_length, @long_text)", cut,
         rows.size(), job.fit.max_length,
         job.fit.max_windows > 1 ? fmt::format(" in {} windows", job.fit.max_windows) : "");
  }
  set_windows_apart(job);
  if (job.method.few_labels) add_few_rows(job, std::move(rows), pool);
}

}  // namespace

void Job::complete_settings() {
  settings.head = options.head.value_or(base.settings.head.value_or(Head::standard));
  if (settings.is_tagger()) {
    settings.head = Head::standard;
    settings.viterbi = true;
    fit = {.max_length = fit.max_length, .words = settings.word_rule()};
  }
  settings.set_fit(fit);
  settings.base_model = base.name;
  settings.base_commit = base.commit;
}

infer::LabelledRows Job::read_judged(const fs::path& file, std::string_view role, const data::Texts& texts,
                                     const data::LabelSet& labels, ThreadPool& pool) const {
  data::Dataset rows = infer::read_labelled_file(file, options.table, settings, &observer, 0, every_row);
  if (const std::size_t shared = data::count_overlap(texts, rows.texts); shared > 0) {
    warn(&observer, "{} of the {} {} rows also occur in the training data, which flatters the scores", shared,
         rows.size(), role);
  }
  infer::LabelledRows labelled = infer::tokenize_labelled(rows, tasks::encode_labels(rows, labels, &observer),
                                                          base, fit, pool, &observer);
  labelled.source = std::move(rows);
  return labelled;
}

data::LabelSet labels_in(const data::Dataset& rows, const TrainOptions& options, Observer& observer) {
  return tasks::infer_labels(rows, {.task = options.task,
                                    .positive = options.positive,
                                    .names_file = options.label_names,
                                    .separator = options.label_separator,
                                    .observer = &observer,
                                    .encoding = options.table.encoding,
                                    .resumed = resumed_labels(options)});
}

Job prepare_job(const TrainOptions& asked, Observer& observer, Backend& backend, ThreadPool& pool) {
  const TimeLimit limit;
  const bool labelled = asked.classes.empty();
  const bool every_row = reads_every_row(asked);
  data::Dataset rows =
      labelled ? read_training_files(asked, every_row, observer) : read_unlabelled(asked, observer);
  data::LabelSet labels =
      labelled ? labels_in(rows, asked, observer)
               : data::LabelSet{asked.task.value_or(Task{}), asked.classes, true, asked.label_separator};
  if (describe_task(labels.task).per_word) check_tagger_options(asked);
  Job job = choose_job(asked, rows, labels, observer, backend);
  job.every_row = every_row;
  const TrainOptions& options = job.options;
  if (!options.time.empty())
    job.limit = {parse_duration(options.time), limit.began, -job.base.seconds_fetching};
  job.fit = job.base.fit(options.max_length, options.long_text, options.max_windows);
  job.settings = {.task = labels.task,
                  .labels = labels.names,
                  .label_separator = labels.separator,
                  .text_columns = rows.text_columns,
                  .label_columns = rows.label_columns};
  job.complete_settings();
  if (const auto most = static_cast<std::size_t>(job.method.most_unlabelled_rows);
      most > 0 && most < rows.size()) {
    note(&observer, "using {} of the {} different texts, drawn at random", most, rows.size());
    rows = rows.subset(sample_of(rows.size(), most, options.seed));
  }
  data::Targets targets = labelled ? tasks::encode_labels(rows, labels, &observer)
                                   : label_by_names(job, rows.texts, backend, pool);
  add_rows(job, std::move(rows), std::move(targets), labels, pool);
  if (!job.valid && options.patience > 0)
    refuse("@patience needs validation rows; give @valid or @valid_fraction");
  job.plan =
      make_plan(options, job.base.config, job.settings.task, static_cast<Index>(job.train.tokens.size()));
  return job;
}

}  // namespace tamis::training
