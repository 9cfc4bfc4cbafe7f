#include "report/report_log.hpp"

#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "data/spelling.hpp"
#include "report/report_seal.hpp"
#include "tensor/matrix.hpp"

namespace tamis::report {
namespace {

constexpr Index kMostCurvePoints = 200;

struct LoggedStep {
  Index step = 0;
  double loss = 0;
  double rate = 0;
};

}  // namespace

std::string step_line(const TrainProgress& progress, double loss) {
  const auto finite = [](double value) {
    return std::isfinite(value) ? fmt::format("{:.7g}", value) : "null";
  };
  return fmt::format(R"({{"event":"step","step":{},"epoch":{:.7g},"loss":{},"learning_rate":{:.7g}}}{})",
                     progress.step, progress.epoch, finite(loss), progress.learning_rate, '\n');
}

std::string validation_line(const Validation& validation) {
  std::string line = fmt::format(R"({{"event":"validation","step":{},"epoch":{:.7g},"best":{})",
                                 validation.step, validation.epoch, validation.best);
  for (const Score& score : validation.metrics.scores)
    line += fmt::format(R"(,"{}":{})", score.name, Json(score.value).dump());
  return line + "}\n";
}

std::string log_text(const Log& log) {
  return sealed_lines(fmt::format(
      R"({}{{"event":"{}","step":{},"best_step":{},"metric":{},"tokens":{},"train_seconds":{},"loss":{}}})",
      log.lines, log.ended ? "end" : "progress", log.step, log.best_step, Json(log.metric).dump(), log.tokens,
      log.seconds, Json(log.loss).dump()));
}

std::optional<Log> read_log(const fs::path& folder) {
  const fs::path file = folder / kLogFile;
  if (!is_sealed(file)) return std::nullopt;
  std::string text = read_file(file);
  const std::size_t last_line = text.rfind('\n', text.size() - 2) + 1;
  const Json object = parse_json_object(std::string_view(text).substr(last_line), file.string());
  const JsonFields totals(object, file.string());
  text.resize(last_line);
  return Log{.lines = std::move(text),
             .metric = totals.string("metric").value_or(""),
             .step = totals.integer("step").value_or(0),
             .best_step = totals.integer("best_step").value_or(0),
             .tokens = totals.integer("tokens").value_or(0),
             .seconds = totals.number("train_seconds").value_or(0),
             .loss = totals.number("loss").value_or(0),
             .ended = totals.string("event") == "end"};
}

Json log_curves(const Log& log) {
  const std::string where(kLogFile);
  std::vector<LoggedStep> steps;
  std::vector<Json> validations;
  for (const std::string_view line : data::split_at(log.lines, "\n")) {
    if (line.empty()) continue;
    const Json object = parse_json_object(line, where);
    const JsonFields fields(object, where);
    const std::optional<std::string> event = fields.string("event");
    const Index step = fields.integer("step").value_or(0);
    const auto number = [&](std::string_view key) { return fields.number(key).value_or(NAN); };
    if (event == "step") steps.push_back({step, number("loss"), number("learning_rate")});
    if (event == "validation") validations.push_back({step, number("loss"), number(log.metric)});
  }
  if (steps.empty()) return nullptr;

  const Index stride = ceil_div(std::ssize(steps), kMostCurvePoints);
  Json curves{{"metric", log.metric},
              {"best_step", log.best_step},
              {"last_step", log.step},
              {"stride", stride},
              {"validations", Json::array()}};
  for (Index begin = 0; begin < std::ssize(steps); begin += stride) {
    const Index end = std::min(begin + stride, std::ssize(steps));
    double sum = 0;
    for (Index i = begin; i < end; ++i) sum += steps[i].loss;
    curves["steps"].push_back(
        {steps[end - 1].step, sum / static_cast<double>(end - begin), steps[end - 1].rate});
  }
  const Index every = ceil_div(std::ssize(validations), kMostCurvePoints);
  for (Index i = 0; i < std::ssize(validations); ++i) {
    if (i % every == 0 || validations[i][0] == log.best_step) curves["validations"].push_back(validations[i]);
  }
  return curves;
}

}  // namespace tamis::report
