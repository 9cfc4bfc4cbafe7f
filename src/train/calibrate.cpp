// One call of tamis::calibrate: fits when a classifier abstains, and saves it with that rule.
#include <algorithm>
#include <cmath>

#include "base/notes.hpp"
#include "data/split.hpp"
#include "data/text_source.hpp"
#include "infer/novelty.hpp"
#include "infer/quantization.hpp"
#include "infer/verdicts.hpp"
#include "model/cascade_folder.hpp"
#include "model/saving.hpp"
#include "report/report.hpp"
#include "report/report_seal.hpp"
#include "train/output_folder.hpp"
#include "train/run.hpp"

namespace tamis::training {
namespace {

// Of `valid`, and again of `data`. Each costs every prediction a dot product.
constexpr std::size_t kMostKnownRows = 8000;
constexpr float kAnyNovelty = 2;

void check_calibrate_options(const CalibrateOptions& options) {
  if (options.valid.empty()) refuse("there are no rows to fit the threshold on; give a file with @valid");
  if (options.out.empty()) refuse("there is nowhere to save the model; give a folder with @out");
  if (!(options.accuracy > 0 && options.accuracy < 1))
    refuse("@accuracy is {}, and must be a share above 0 and below 1, such as 0.97", options.accuracy);
  if (!(options.unfamiliar >= 0 && options.unfamiliar < 1))
    refuse("@unfamiliar is {}, and must be a share from 0 to below 1", options.unfamiliar);
}

// The cut that answers the most rows, of those that are sure of `accuracy`.
std::optional<float> threshold_for(const Stored<metrics::Cut>& cuts, double accuracy) {
  std::optional<float> last;
  for (const metrics::Cut& cut : cuts) {
    if (cut.sure_accuracy() >= accuracy) last = cut.threshold;
  }
  return last;
}

class Calibration {
 public:
  Calibration(const CalibrateOptions& options, Observer& observer, Backend& backend, ThreadPool& pool)
      : options_(options),
        observer_(observer),
        pool_(pool),
        tape_(backend),
        model_(options.model, options.load),
        settings_(model_.source.settings) {
    model_.source.require_classifier();
    model_.source.refuse_tagger("calibrate");
    if (!describe_task(settings_.task).probabilities)
      refuse("{}: predicts values, which have no accuracy to calibrate for", model_.source.name);
    settings_.abstention.reset();
  }

  CalibrateResult run(const OutputFolder& out) {
    if (model_.source.checkpoint.is_int8()) out.require_no_float_model(options_.out);
    const data::Dataset rows =
        infer::read_labelled_file(options_.valid, options_.table, settings_, &observer_);
    in_scope_ = infer::rows_in_scope(rows, settings_, &observer_);
    valid_ = infer::labelled_rows(rows, in_scope_, settings_, &observer_);
    if (const Index fewest = metrics::fewest_rows_for(options_.accuracy); std::ssize(in_scope_) < fewest) {
      refuse(
          "{}: has {}, and it takes {} right answers to be sure of @accuracy {}; give more rows, or ask for "
          "less",
          options_.valid.string(), counted(in_scope_.size(), "row"), fewest, options_.accuracy);
    }
    const data::Texts trained_on = read_training_texts(rows.texts);
    const infer::TokenRows tokens = model_.tokenize(rows.texts, pool_);
    outputs_.truncated = tokens.truncation();
    model_.load(tape_.backend());
    if (options_.load.runtime.precision == Precision::int8 && !model_.source.checkpoint.is_int8())
      infer::quantize_unmeasured(model_, tape_, pool_);
    const Vectors vectors = infer::text_vectors(model_, tape_, tokens, outputs_.logits, &observer_);
    if (options_.unfamiliar > 0) fit_novelty(vectors, trained_on);
    describe_task(settings_.task).exclusive ? fit_least_score() : fit_precisions();
    settings_.abstention = abstention_;
    const infer::Judgement judgement =
        infer::judge(outputs_, in_scope_, std::move(valid_), settings_, &observer_);
    save(judgement, out);
    return {abstention_.rule, settings_.thresholds, judgement.evaluation};
  }

 private:
  data::Texts read_training_texts(const data::Texts& valid) const {
    if (options_.data.empty()) return {};
    const data::Dataset all = data::read_texts(
        options_.data,
        {.table = options_.table, .preferred_text = settings_.text_columns, .observer = &observer_});
    if (const std::size_t shared = data::count_overlap(all.texts, valid); shared > 0)
      warn(&observer_,
           "{} of the {} validation rows also occur in the training data, which flatters the accuracy",
           shared, valid.size());
    const data::Dataset distinct = all.subset(data::distinct_rows(all.texts, valid));
    return distinct.subset(sample_of(distinct.size(), kMostKnownRows, 0)).texts;
  }

  // A validation row that is known is measured from the other known rows, as a new text would be.
  void fit_novelty(const Vectors& vectors, const data::Texts& trained_on) {
    const std::vector<std::size_t> distinct = data::distinct_rows(valid_.source.texts);
    std::vector<std::size_t> known_rows;
    for (const std::size_t i : sample_of(distinct.size(), kMostKnownRows, 0))
      known_rows.push_back(in_scope_[distinct[i]]);
    Vectors known = vectors.subset(known_rows);
    Stored<float> unused;
    known.append(
        infer::text_vectors(model_, tape_, model_.tokenize(trained_on, pool_), unused, &observer_).values);
    if (known.size() < 2) return;
    abstention_.rule.known_rows = known.size();
    abstention_.known = std::make_shared<const model::KnownTexts>(infer::known_texts(std::move(known)));
    infer::Novelty novelty(tape_.backend(), abstention_.known);
    outputs_.novelty = novelty.of(vectors);
    std::vector<float> own = novelty.of(vectors.subset(known_rows), /*are_known=*/true);
    for (std::size_t i = 0; i < own.size(); ++i) outputs_.novelty.edit(known_rows[i]) = own[i];
    // A new text is as likely to fall in any of the gaps that these leave.
    std::ranges::sort(own);
    const auto rank =
        static_cast<std::size_t>(std::ceil((1 - options_.unfamiliar) * static_cast<double>(own.size() + 1)));
    abstention_.rule.most_novelty = own[std::min(rank, own.size()) - 1];
  }

  [[noreturn]] void refuse_accuracy(double best, std::string_view what) const {
    refuse(
        "{}: no threshold is sure of @accuracy {} on these rows, where the best {} that one is sure of is "
        "{:.3f}; "
        "ask for that, give more rows, or train on more labels",
        options_.valid.string(), options_.accuracy, what, std::floor(best * 1000) / 1000);
  }

  static double best_of(const Stored<metrics::Cut>& cuts) {
    double best = 0;
    for (const metrics::Cut& cut : cuts) best = std::max(best, cut.sure_accuracy());
    return best;
  }

  void fit_least_score() {
    const Stored<metrics::Cut> cuts = infer::cuts_of(
        infer::verdicts_of(outputs_, in_scope_, valid_.targets, settings_), abstention_.rule.most_novelty);
    const std::optional<float> threshold = threshold_for(cuts, options_.accuracy);
    if (!threshold) refuse_accuracy(best_of(cuts), "accuracy");
    abstention_.rule.least_score = *threshold;
  }

  void fit_precisions() {
    const metrics::Outcomes outcomes =
        tasks::outcomes_of(infer::scored_view(outputs_.logits, valid_, settings_));
    std::vector<float> thresholds;
    std::vector<std::string> never;
    double best = 0;
    for (const std::string& label : settings_.labels) {
      std::vector<metrics::Ranked> rows = outcomes.scored_for(thresholds.size());
      std::erase_if(rows, [&](const metrics::Ranked& row) {
        return !outputs_.novelty.empty() && outputs_.novelty[row.row] > abstention_.rule.most_novelty;
      });
      const Stored<metrics::Cut> cuts = metrics::all_cuts(std::move(rows));
      const std::optional<float> threshold = threshold_for(cuts, options_.accuracy);
      best = std::max(best, best_of(cuts));
      thresholds.push_back(threshold.value_or(1));
      if (!threshold) never.push_back(label);
    }
    if (never.size() == thresholds.size()) refuse_accuracy(best, "precision");
    if (!never.empty())
      warn(&observer_, "no threshold is sure of that precision for {}, which will never be chosen",
           quoted_list(never));
    settings_.thresholds = std::move(thresholds);
  }

  void save(const infer::Judgement& judgement, const OutputFolder& out) {
    const fs::path from = model_.source.folder;
    model_.source.name = out.path().string();
    model_.source.commit.clear();
    const std::string page =
        report::report_page(model_.source, settings_,
                            report::Judged{judgement.rows, judgement.logits, judgement.evaluation,
                                           options_.table.by, "calibration", judgement.verdicts},
                            report::read_log(from));
    out.replace([&](const fs::path& folder) {
      model::save_copy(model_.network, model_.source, model_.fit, folder);
      write_file(folder / report::kReportFile, page);
      // They tell of the training, which is still true.
      for (const std::string_view name : {report::kCardFile, report::kLogFile}) {
        if (report::is_sealed(from / name)) write_file(folder / name, read_file(from / name));
      }
    });
  }

  const CalibrateOptions& options_;
  Observer& observer_;
  ThreadPool& pool_;
  Tape tape_;
  infer::OpenedModel model_;
  model::Settings& settings_;
  RowList in_scope_;
  infer::LabelledRows valid_;
  infer::Outputs outputs_;
  model::Abstention abstention_{{.accuracy = options_.accuracy, .most_novelty = kAnyNovelty}};
};

}  // namespace

CalibrateResult run_calibrate(const CalibrateOptions& options, Backend& backend, ThreadPool& pool) {
  Observer silent;
  check_calibrate_options(options);
  const OutputFolder out(options.out);
  if (out.has_state() || model::is_cascade(out.path()) ||
      model::is_replaced_with(out.path(), out.path().parent_path()))
    refuse("{}: holds an unfinished run, or a cascade or a part of one; give @out another folder",
           options.out.string());
  return Calibration(options, options.load.observer != nullptr ? *options.load.observer : silent, backend,
                     pool)
      .run(out);
}

}  // namespace tamis::training
