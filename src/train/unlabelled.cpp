#include "train/unlabelled.hpp"

#include <algorithm>

#include "base/notes.hpp"
#include "data/spelling.hpp"
#include "data/split.hpp"
#include "data/text_source.hpp"
#include "infer/scoring.hpp"
#include "infer/zero_shot.hpp"
#include "report/report.hpp"
#include "train/job.hpp"
#include "train/teamwork.hpp"
#include "vectors/clusters.hpp"

namespace tamis::training {
namespace {

ZeroShotOptions zero_shot_options(const TrainOptions& options) {
  return {options.classes, options.hypothesis_template,
          options.task && !describe_task(*options.task).exclusive};
}

}  // namespace

void check_unlabelled_options(const TrainOptions& options) {
  if (options.classes.empty()) {
    if (!options.hypothesis_template.empty() || !options.labeller.empty())
      refuse("@template and @labeller are for rows with no labels; name the classes with @classes");
    return;
  }
  infer::check_zero_shot(zero_shot_options(options));
  if (options.task && describe_task(*options.task).per_word)
    refuse("@classes labels whole texts, and a tagger needs rows with entities; leave it out");
  if (options.task && !describe_task(*options.task).probabilities)
    refuse("@classes cannot give values; leave out @task");
  if (options.classes.size() < 2 && !zero_shot_options(options).multi_label)
    refuse("@classes has only {}; give two or more, each as a name of its own",
           in_quotes(options.classes[0]));
  for (const auto& [name, given] :
       {std::pair("@labels", !options.label_names.empty()), std::pair("@positive", !options.positive.empty()),
        std::pair("@group", !options.group.empty()), std::pair("@weight", !options.weight.empty()),
        std::pair("@valid_fraction", options.valid_fraction > 0)}) {
    if (given)
      refuse("{} is for labelled rows, and with @classes there are none; leave it out", MarkedText(name));
  }
}

data::Dataset read_unlabelled(const TrainOptions& options, Observer& observer) {
  const data::Dataset rows =
      data::read_texts(options.data, {.table = options.table, .limit = options.limit, .observer = &observer});
  infer::require_single_texts(rows.texts);
  std::vector<std::size_t> distinct = data::distinct_rows(rows.texts);
  std::erase_if(distinct, [&](std::size_t row) { return data::trimmed(rows.texts[row].first).empty(); });
  if (distinct.size() < options.classes.size()) {
    refuse("{}: has {} for {} classes; give more, or use `tamis predict` with @classes", rows.files.front(),
           counted(distinct.size(), "different text"), options.classes.size());
  }
  return rows.subset(distinct);
}

double labelling_cost(const TrainOptions& options, model::Source& base, Observer& observer) {
  // A hypothesis lengthens a short text by about half.
  constexpr double kPairsLength = 1.5;
  std::optional<model::Source> own;
  if (!options.labeller.empty() && !options.time.empty())
    base.seconds_fetching +=
        own.emplace(model::open_source(options.labeller, "", &observer)).seconds_fetching;
  const model::Source& labeller = own ? *own : base;
  const double passes =
      infer::is_nli(labeller.settings) ? kPairsLength * static_cast<double>(options.classes.size()) : 1;
  // Every rank labels every row.
  return dense_weights(labeller.config) * passes * ranks_of(options);
}

data::Targets label_by_names(Job& job, const data::Texts& texts, Backend& backend, ThreadPool& pool) {
  const TrainOptions& options = job.options;
  const bool base_labels = options.labeller.empty();
  infer::OpenedModel model(base_labels ? options.model : options.labeller,
                           {.revision = base_labels ? job.base.commit : "",
                            .max_length = base_labels ? job.fit.max_length : 0,
                            .observer = &job.observer});
  if (job.limit) job.limit->adjustment -= model.source.seconds_fetching;
  job.labeller = report::public_name(model.source.name, model.source.commit);
  if (!model.source.settings.head && !model.source.is_sentence_encoder())
    warn(&job.observer,
         "{} is neither a sentence encoder nor an NLI model, so its labels will be poor; give @labeller one",
         model.source.name);
  Tape tape(backend);
  const infer::ZeroShot classes(model.load(backend), zero_shot_options(options), tape, pool);
  note(&job.observer, "{} labels {} from the names of the classes; any labels in @data are not used",
       model.source.name, counted(texts.size(), "text"));

  const std::size_t width = options.classes.size();
  const bool exclusive = describe_task(classes.settings().task).exclusive;
  if (exclusive && classes.class_vectors().size() > 0) {
    Vectors rows = infer::sentence_vectors(model.network, tape, model.tokenize(texts, pool), &job.observer);
    model.require_finite(rows.values);
    return {width, cluster_by_names(backend, std::move(rows), classes.class_vectors()).values};
  }
  const infer::Outputs outputs = classes.answer(tape, texts, pool, &job.observer);
  Stored<float> scores;
  for (std::size_t row = 0; row < texts.size(); ++row)
    scores.append(outputs.prediction(row, classes.settings()).scores);
  return {width, scores};
}

}  // namespace tamis::training
