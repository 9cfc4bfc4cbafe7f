// tamis eval: a model's metrics on a labelled file.
#include "command.hpp"
#include "json.hpp"
#include "metric_tables.hpp"
#include "output.hpp"
#include "tamis/error.hpp"
#include "tamis/model.hpp"

namespace tamis::cli {
namespace {

struct EvalSettings {
  std::string model;
  LoadOptions load;
  std::filesystem::path file;
  TableOptions table;
  std::filesystem::path report;
  bool json = false;
};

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

Evaluation evaluate_model(const EvalSettings& settings, Console& console) {
  if (settings.report.empty())
    return Model::load(settings.model, settings.load).evaluate(settings.file, settings.table, &console);
  check_report_path(settings.report, settings.file);
  Output page(settings.report);
  if (page.is_standard())
    throw InputError("--report names standard output, where the metrics go; name a file");
  Report report = Model::load(settings.model, settings.load).report(settings.file, settings.table, &console);
  page.write(report.page);
  page.commit();
  return std::move(report.evaluation);
}

}  // namespace

void eval_command(const Parser& parse, Console& console) {
  EvalSettings settings{.load = {.observer = &console}};
  const Usage usage{
      .examples =
          "  tamis eval my-model test.csv --report report.html\n"
          "  tamis eval my-model validation.csv --text comment_text --label toxic --by lang --json",
      .groups = {{"Options",
                  {required(model_argument(settings.model)),
                   required({"FILE", &settings.file, "", "The labelled rows"}),
                   {"report", &settings.report, "PAGE.html", "Also write a page of curves and mistakes"},
                   json_flag(settings.json)}},
                 group_of(settings.table),
                 group_of(settings.load),
                 group_of(settings.load.runtime)}};
  if (!parse(usage)) return;
  const Evaluation evaluation = evaluate_model(settings, console);
  console.settle();
  if (settings.json) return print(json_line(evaluation_json(evaluation)));
  print(metric_tables({.title = settings.file.string(), .evaluation = evaluation, .by = settings.table.by}));
}

}  // namespace tamis::cli
