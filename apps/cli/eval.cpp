// tamis eval: a model's metrics on a labelled file.
#include "command.hpp"
#include "json.hpp"
#include "metric_tables.hpp"
#include "output.hpp"
#include "pairing.hpp"
#include "tamis/error.hpp"
#include "tamis/model.hpp"
#include "zero_shot.hpp"

namespace tamis::cli {
namespace {

void check_report_path(const std::filesystem::path& page, const std::filesystem::path& input) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (page.empty() || page == "-") throw InputError("--report needs a file's name, such as report.html");
  if (!page.has_filename() || fs::is_directory(page, ignored))
    throw InputError(page.string() + " is a folder; give --report a file's name");
  if (is_same_file(input, page))
    throw InputError(page.string() + " is both the input and the report; write to another file");
  require_page_or_nothing(page, "--report");
}

}  // namespace

void eval_command(const Parser& parse, Console& console) {
  std::string model;
  LoadOptions load{.observer = &console};
  std::filesystem::path file;
  TableOptions table;
  std::filesystem::path report;
  std::string against;
  ZeroShotOptions classes;
  bool json = false;
  const Usage usage{
      .examples =
          "  tamis eval my-model test.csv --report report.html\n"
          "  tamis eval my-model test.csv --against old-model\n"
          "  tamis eval my-model validation.csv --text comment_text --label toxic --by lang --json",
      .groups = {{"Options",
                  {required(model_argument(model)),
                   required({"FILE", &file, "", "The labelled rows"}),
                   {"report", &report, "PAGE.html", "Also write a page of curves and mistakes"},
                   {"against", &against, "MODEL", "Also give the difference from this model, row by row"},
                   json_flag(json)}},
                 group_of(classes),
                 group_of(table),
                 group_of(load),
                 group_of(load.runtime)}};
  if (!parse(usage)) return;
  std::optional<Output> page;
  if (!report.empty()) {
    check_report_path(report, file);
    if (page.emplace(report).is_standard())
      throw InputError("--report names standard output, where the metrics go; name a file");
    if (!against.empty()) throw InputError("a report is of one model; leave out --report or --against");
  }
  const Model scored = load_for(model, load, classes);
  std::optional<PairedEvaluation> paired;
  Evaluation evaluation;
  if (page) {
    Report made = scored.report(file, table, &console);
    page->write(made.page);
    page->commit();
    evaluation = std::move(made.evaluation);
  } else if (!against.empty()) {
    load.revision.clear();
    paired = scored.evaluate_against(Model::load(against, load), file, table, &console);
    evaluation = paired->model;
  } else {
    evaluation = scored.evaluate(file, table, &console);
  }
  console.settle();
  if (json) {
    JsonObject object = evaluation_json(evaluation);
    if (paired) object.emplace_back("against", pairing_json(*paired, against));
    return print(json_line(object));
  }
  print(metric_tables({.title = file.string(), .evaluation = evaluation, .by = table.by}));
  if (paired) print(pairing_text(*paired, model, against));
}

}  // namespace tamis::cli
