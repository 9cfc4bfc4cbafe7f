// tamis eval: a model's metrics on a labelled file.
#include "command.hpp"
#include "json.hpp"
#include "metric_tables.hpp"
#include "output.hpp"
#include "tamis/error.hpp"
#include "tamis/model.hpp"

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
  bool json = false;
  const Usage usage{
      .examples =
          "  tamis eval my-model test.csv --report report.html\n"
          "  tamis eval my-model validation.csv --text comment_text --label toxic --by lang --json",
      .groups = {{"Options",
                  {required(model_argument(model)),
                   required({"FILE", &file, "", "The labelled rows"}),
                   {"report", &report, "PAGE.html", "Also write a page of curves and mistakes"},
                   json_flag(json)}},
                 group_of(table),
                 group_of(load),
                 group_of(load.runtime)}};
  if (!parse(usage)) return;
  Evaluation evaluation;
  if (report.empty()) {
    evaluation = Model::load(model, load).evaluate(file, table, &console);
  } else {
    check_report_path(report, file);
    Output page(report);
    if (page.is_standard())
      throw InputError("--report names standard output, where the metrics go; name a file");
    Report made = Model::load(model, load).report(file, table, &console);
    page.write(made.page);
    page.commit();
    evaluation = std::move(made.evaluation);
  }
  console.settle();
  if (json) return print(json_line(evaluation_json(evaluation)));
  print(metric_tables({.title = file.string(), .evaluation = evaluation, .by = table.by}));
}

}  // namespace tamis::cli
