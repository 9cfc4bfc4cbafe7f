// tamis eval: a model's metrics on a labelled file.
#include <memory>

#include "console.hpp"
#include "flags.hpp"
#include "json.hpp"
#include "metric_tables.hpp"
#include "output.hpp"
#include "tamis/model.hpp"

namespace tamis::cli {
namespace {

struct EvalSettings {
  std::string model;
  LoadOptions load;
  std::filesystem::path file;
  TableOptions table;
  bool json = false;
};

void run_eval(EvalSettings& settings, Console& console) {
  settings.load.observer = &console;
  const Model model = Model::load(settings.model, settings.load);
  const Evaluation evaluation = model.evaluate(settings.file, settings.table, &console);
  console.settle();
  if (settings.json) return print(json_line(evaluation_json(evaluation)));
  print(metric_tables({.title = settings.file.string(), .evaluation = evaluation, .by = settings.table.by}));
}

}  // namespace

Command eval_command() {
  const auto settings = std::make_shared<EvalSettings>();
  return {.name = "eval",
          .summary = "Score a model on a labelled file",
          .examples =
              "  tamis eval my-model test.csv\n"
              "  tamis eval my-model validation.csv --text comment_text --label toxic --by lang --json",
          .groups = {{"Options",
                      {required(model_argument(settings->model)),
                       required(text_flag("FILE", "", settings->file, "The labelled rows")),
                       json_flag(settings->json)}},
                     labelled_table_flags(settings->table),
                     load_flags(settings->load),
                     runtime_flags(settings->load.runtime)},
          .run = [settings](Console& console) { run_eval(*settings, console); }};
}

}  // namespace tamis::cli
