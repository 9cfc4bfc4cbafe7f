#include "report/report.hpp"

#include <nlohmann/json.hpp>

#include "report/page.hpp"
#include "report/pages.hpp"
#include "report/report_rows.hpp"
#include "report/report_seal.hpp"
#include "tasks/kind.hpp"

namespace tamis::report {
namespace {

constexpr std::size_t kMostGroups = 100;

Json groups_json(const std::vector<GroupMetrics>& groups) {
  Json shown = Json::array();
  const auto rows_of = [&](std::size_t group) { return groups[group].metrics.rows; };
  for (const std::size_t index : largest(groups.size(), kMostGroups, rows_of)) {
    const GroupMetrics& group = groups[index];
    shown.push_back({{"value", excerpt(group.value)},
                     {"rows", group.metrics.rows},
                     {"scores", scores_json(group.metrics.scores)}});
  }
  return shown;
}

Json evaluation_json(const model::Source& model, const Judged& judged) {
  const Evaluation& evaluation = judged.evaluation;
  Json json = rows_json(model, judged);
  json["role"] = judged.role;
  json["count"] = evaluation.metrics.rows;
  json["truncated"] = evaluation.truncated_rows;
  json["scores"] = scores_json(evaluation.metrics.scores);
  json["by"] = judged.by;
  json["label_columns"] = judged.rows.source.label_columns;
  json["groups"] = groups_json(evaluation.groups);
  json["group_count"] = evaluation.groups.size();
  json["classes"] = Json::array();
  for (const ClassMetrics& label : evaluation.metrics.classes) {
    json["classes"].push_back({{"support", label.support},
                               {"precision", label.precision},
                               {"recall", label.recall},
                               {"f1", label.f1}});
  }
  for (const std::string& file : judged.rows.source.files)
    json["files"].push_back(fs::path(file).filename().string());
  return json;
}

}  // namespace

std::string public_name(const std::string& name, const std::string& commit) {
  if (!commit.empty()) return name;
  const fs::path path = fs::absolute(name).lexically_normal();
  return (path.has_filename() ? path : path.parent_path()).filename().string();
}

std::string report_page(const model::Source& model, const std::optional<Judged>& judged,
                        const std::optional<Log>& log) {
  const model::Settings& settings = model.settings;
  const tasks::Facts& task = tasks::kind_of(settings.task).facts;
  const Json data{
      {"model", public_name(model.name, model.commit)},
      {"base", settings.base_model.empty() ? "" : public_name(settings.base_model, settings.base_commit)},
      {"task", task.info.name},
      {"probabilities", task.info.probabilities},
      {"exclusive", task.info.exclusive},
      {"headlines", task.headlines},
      {"labels", settings.labels},
      {"temperature", settings.temperature},
      {"training", log ? log_curves(*log) : Json()},
      {"evaluation", judged ? evaluation_json(model, *judged) : Json()}};
  return sealed_markup(
      make_page({.title = "Report",
                 .body = kReportHtml,
                 .style = kReportCss,
                 .scripts = {kReportPartsJs, kReportChartsJs, kReportCurvesJs, kReportThresholdJs,
                             kReportConfusionJs, kReportTablesJs, kReportJs}},
                data));
}

}  // namespace tamis::report
