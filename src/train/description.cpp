#include "train/description.hpp"

#include "base/notes.hpp"
#include "report/report_seal.hpp"

namespace tamis::training {
namespace {

std::string recipe_of(const Job& job, const TrainResult& result, const report::Log& log) {
  std::string text = fmt::format("{} on {}: {}. The seed was {}.",
                                 job.teacher ? "Distilled from a teacher's scores" : "Trained",
                                 counted(result.rows, "row"), job.plan.summary(), job.options.seed);
  if (!job.labeller.empty()) {
    text += fmt::format(
        " The rows were model-labelled: {} gave each its label from the names of the classes alone.",
        report::markdown_text(job.labeller));
  }
  if (job.fits_head())
    text += job.new_head ? " The head was fitted to the encoder first."
                         : " The head kept its rows for the labels that the base model had.";
  if (job.limit)
    text += fmt::format(" The steps were those that fitted in {}.", rough_duration(job.limit->seconds));
  if (result.added_rows > 0)
    text += fmt::format(" Masking and recombining them added {}.", counted(result.added_rows, "row"));
  if (job.options.fast) text += MarkedText(" It ran with `@fast`.").text();
  if (log.step < job.plan.steps) text += fmt::format(" It stopped early, after step {}.", log.step);
  if (job.valid && job.plan.eval_every <= job.plan.steps) {
    text += fmt::format(" This is the model of step {}, which had the best validation `{}`.", log.best_step,
                        job.plan.metric);
  }
  return text + " `tamis.json` has every setting.";
}

}  // namespace

void write_descriptions(const Job& job, const model::Source& saved, const TrainResult& result,
                        const std::optional<report::Judged>& judged, report::Log log,
                        const OutputFolder& out) {
  const auto write = [&](std::string_view name, const std::string& text) {
    const bool written = out.describe(name, text);
    if (!written) {
      warn(&job.observer,
           "{} is yours, so it is kept and may not describe this model; without it, a run writes its own",
           (job.options.out / name).string());
    }
    return written;
  };
  if (write(report::kReportFile, report::report_page(saved, saved.settings, judged, log))) {
    // A front end with no such option trains in a temporary folder.
    const std::string place = job.observer.word_for("out").empty()
                                  ? "kept with the model"
                                  : "in " + (job.options.out / report::kReportFile).string();
    note(&job.observer, "the report is {}{}", place,
         judged ? "; it quotes your rows, so read it before you publish the folder" : "");
  }
  write(report::kCardFile, report::model_card(saved, result, recipe_of(job, result, log)));
  log.ended = true;
  write(report::kLogFile, report::log_text(log));
}

}  // namespace tamis::training
