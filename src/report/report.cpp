#include "report/report.hpp"

#include <nlohmann/json.hpp>

#include "report/page.hpp"
#include "report/pages.hpp"
#include "report/report_seal.hpp"
#include "tasks/kind.hpp"

namespace tamis::report {

std::string public_name(const std::string& name, const std::string& commit) {
  if (!commit.empty()) return name;
  const fs::path path = fs::absolute(name).lexically_normal();
  return (path.has_filename() ? path : path.parent_path()).filename().string();
}

std::string report_page(const model::Source& model, const model::Settings& settings,
                        const std::optional<Judged>& judged, const std::optional<Log>& log) {
  const tasks::Facts& task = tasks::kind_of(settings.task).facts;
  const Json data{
      {"model", public_name(model.name, model.commit)},
      {"base", settings.base_model.empty() ? "" : public_name(settings.base_model, settings.base_commit)},
      {"task", task.info.name},
      {"probabilities", task.info.probabilities},
      {"exclusive", task.info.exclusive},
      {"per_word", task.info.per_word},
      {"headlines", task.headlines},
      {"labels", settings.labels},
      {"temperature", settings.temperature},
      {"training", log ? log_curves(*log) : Json()},
      {"evaluation", judged ? evaluation_json(model.tokenizer, settings, *judged) : Json()},
      {"coverage",
       judged && task.info.exclusive && !task.info.per_word ? coverage_json(settings, *judged) : Json()}};
  return sealed_markup(
      make_page({.title = "Report",
                 .body = kReportHtml,
                 .style = std::string(kReportCss).append(kEntitiesCss),
                 .scripts = {kReportPartsJs, kReportChartsJs, kReportCurvesJs, kReportThresholdJs,
                             kReportConfusionJs, kReportTablesJs, kEntitiesJs, kReportEntitiesJs, kReportJs}},
                data));
}

}  // namespace tamis::report
