#include "compress/cascade_maker.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/notes.hpp"
#include "compress/budget.hpp"
#include "metrics/intervals.hpp"
#include "model/int8_weights.hpp"
#include "model/saving.hpp"
#include "tasks/kind.hpp"

namespace tamis::compress {
namespace {

// So many margins are tried, since each costs the metrics of all rows.
constexpr Index kMostMargins = 200;
// With more rows handed on, the small model costs about what it saves.
constexpr double kMostWorthHandingOn = 0.8;

double budget_of(const DistillOptions& options) { return options.budget.value_or(QuantizeOptions().budget); }

std::optional<double> score_of(const Stored<float>& logits, const infer::LabelledRows& rows,
                               const model::Settings& settings, const std::string& metric) {
  tasks::Scored scored = infer::scored_view(logits, rows, settings);
  scored.intervals = false;
  return tasks::measure(scored).find(metric);
}

class CascadeMaker {
 public:
  CascadeMaker(const DistillOptions& options, const std::string& metric, const data::Dataset& valid,
               const Bench& bench)
      : options_(options), metric_(metric), budget_(budget_of(options)), valid_(valid), bench_(bench) {}

  void write(const fs::path& folder) const {
    model::CascadeConfig config{{.small = folder / model::kSmallFolder,
                                 .large = folder / model::kLargeFolder,
                                 .metric = metric_,
                                 .budget = budget_}};
    write_members(config.info);
    const auto tokenizer_in = [](const fs::path& member) { return read_file(member / text::kSavedFiles[0]); };
    config.same_tokenizer = tokenizer_in(config.info.small) == tokenizer_in(config.info.large);
    fit_margin(config);
    model::write_cascade_config(folder, config);
  }

 private:
  void write_members(const CascadeInfo& info) const {
    infer::OpenedModel large(options_.teacher, {.revision = options_.teacher_revision});
    write_member(large, "teacher", info.large);
    infer::OpenedModel small(options_.training.out.string(), {});
    // It learnt the teacher's logits, so the teacher's rule turns them into answers.
    small.source.settings.temperature = large.source.settings.temperature;
    small.source.settings.thresholds = large.source.settings.thresholds;
    write_member(small, "student", info.small);
  }

  void write_member(infer::OpenedModel& member, const char* role, const fs::path& folder) const {
    fs::create_directory(folder);
    if (member.source.checkpoint.is_int8() || !quantize_member(member, role))
      return model::save_copy(member.network, member.source, member.fit, folder);
    model::save_int8_weights(member.network, folder / formats::kInt8WeightsFile);
    model::write_beside_weights(member.source, member.fit, folder);
  }

  bool quantize_member(infer::OpenedModel& member, const char* role) const {
    if (bench_.tape.backend().traits().device != "cpu") {
      note(&bench_.observer,
           "the {} stays in float, since int8 weights are fitted on the processor; @resume with @device cpu "
           "fits them",
           role);
      return false;
    }
    note(&bench_.observer, "quantizing the {}", role);
    QuantizeResult result{.metric = metric_};
    const Answers exact = answer(member.load(bench_.tape.backend()), valid_, bench_);
    if (meet_budget(member, valid_, exact, budget_, bench_, result)) return true;
    note(&bench_.observer, "the {} stays in float, since no int8 form is within {} points", role, budget_);
    return false;
  }

  // The small model takes over more and more rows, the surest first, until the budget is first exceeded.
  // Going on to a later margin that happens to be within it would fit the rows' noise.
  void fit_margin(model::CascadeConfig& config) const {
    infer::Cascade cascade(config, {});
    cascade.small().load(bench_.tape.backend());
    const infer::OpenedModel& large = cascade.large().load(bench_.tape.backend());
    const infer::LabelledRows rows = large.labelled(valid_, bench_.pool, nullptr);
    Stored<float> logits = large.logits(bench_.tape, rows.tokens, &bench_.observer);
    const auto attempt = cascade.attempt(bench_.tape, valid_.texts, bench_.pool, &bench_.observer);
    const auto score = [&] {
      return score_of(logits, rows, large.source.settings, metric_).value_or(-HUGE_VAL);
    };
    const double best = score();
    // The search stops just short of a mistake, so new rows lose about one row's worth more than these.
    const auto count = static_cast<double>(valid_.size());
    const double allowed = std::max(0.0, budget_ - 100 / (count + 1));

    std::vector<double> margins = attempt.margins.to_vector();
    std::erase_if(margins, [](double margin) { return margin < 0; });
    std::ranges::sort(margins, std::greater());
    const Index outputs = large.network.outputs();
    const Index step = std::max<Index>(1, ceil_div(std::ssize(margins), kMostMargins));
    bool found = false;
    for (Index kept = step; kept < std::ssize(margins) + step; kept += step) {
      if (bench_.observer.stop_requested()) throw Interrupted("interrupted");
      const double margin = kept < std::ssize(margins) ? std::midpoint(margins[kept - 1], margins[kept]) : 0;
      double handed_on = count;
      for (Index row = 0; row < std::ssize(attempt.margins); ++row) {
        if (attempt.margins[row] < margin) continue;
        std::ranges::copy(attempt.logits.view(row * outputs, outputs),
                          logits.edit(row * outputs, outputs).begin());
        --handed_on;
      }
      if (!(100 * (best - score()) <= allowed + 1e-9)) break;
      found = true;
      config.info.margin = margin;
      config.info.handed_on = handed_on / count;
    }
    if (!found) {
      refuse(
          "even the student's surest rows lose more than {} points of {}, so no cascade is saved; the "
          "student "
          "is in {}, and @resume with a higher @budget goes on from it",
          budget_, metric_, options_.training.out.string());
    }
    if (config.info.handed_on > kMostWorthHandingOn) {
      warn(&bench_.observer,
           "{:.0f}% of the validation rows are handed on, so the cascade saves little; give more text or a "
           "higher @budget",
           100 * config.info.handed_on);
    }
  }

  const DistillOptions& options_;
  const std::string& metric_;
  double budget_;
  const data::Dataset& valid_;
  const Bench& bench_;
};

}  // namespace

std::string cascade_metric(const DistillOptions& options, const model::Source& teacher,
                           const infer::LabelledRows& valid, Observer& observer) {
  const model::Settings& settings = teacher.settings;
  if (!describe_task(settings.task).probabilities) {
    refuse("{}: predicts values, which do not say how sure a student is; leave out @cascade", teacher.name);
  }
  if (settings.abstention)
    refuse("{}: abstains, and a cascade cannot; give the model that it was made from", teacher.name);
  const std::string& asked = options.training.metric;
  std::string metric = !asked.empty() && metrics::higher_is_better(asked)
                           ? asked
                           : std::string(tasks::kind_of(settings.task).facts.budget_metric);
  // Whether it is defined follows from the labels, so any logits will do.
  const std::size_t rows = valid.tokens.size();
  if (!score_of(valid.targets.flat(), valid, settings, metric)) {
    refuse("{}: {} is not defined on its {}; give more, or another @metric", options.training.valid.string(),
           metric, counted(rows, "row"));
  }
  if (const double one_row = 100 / static_cast<double>(rows + 1); one_row > budget_of(options)) {
    warn(&observer,
         "one of {} validation rows is {:.2f} points, so the cascade may lose more than its @budget on new "
         "rows",
         rows, one_row);
  }
  return metric;
}

void save_cascade(const DistillOptions& options, const std::string& metric, const data::Dataset& valid,
                  const Bench& bench, const training::OutputFolder& out) {
  out.replace([&](const fs::path& folder) { CascadeMaker(options, metric, valid, bench).write(folder); });
}

Answers answer(infer::Cascade& cascade, const data::Dataset& rows, const Bench& bench) {
  cascade.small().load(bench.tape.backend());
  const infer::OpenedModel& large = cascade.large().load(bench.tape.backend());
  const auto start = std::chrono::steady_clock::now();
  const infer::Outputs answers = cascade.answer(bench.tape, rows.texts, bench.pool, &bench.observer);
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  return {{infer::evaluate_outputs(answers, large.labelled(rows, bench.pool, nullptr), large.source.settings,
                                   nullptr),
           spent.count()},
          answers,
          large.source.settings};
}

}  // namespace tamis::compress
