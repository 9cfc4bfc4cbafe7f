// The part of a report's data that says what leaving the least sure rows unanswered would gain.
#include <nlohmann/json.hpp>

#include "report/report.hpp"

namespace tamis::report {

Json coverage_json(const model::Settings& settings, const Judged& judged) {
  constexpr Index kMostPoints = 100;
  Stored<infer::Verdict> verdicts = judged.verdicts;
  if (const std::size_t rows = judged.rows.targets.rows; verdicts.empty()) {
    const infer::Outputs outputs{judged.logits, std::vector<bool>(rows)};
    verdicts = infer::verdicts_of(outputs, all_rows(rows), judged.rows.targets, settings);
  }
  const Stored<metrics::Cut> cuts =
      infer::cuts_of(verdicts, settings.abstention ? settings.abstention->rule.most_novelty : 0);
  Json json{{"rows", verdicts.size()}, {"curve", Json::array()}};
  const Index points = std::min(kMostPoints, std::ssize(cuts));
  for (Index point = 1; point <= points; ++point) {
    const metrics::Cut cut = cuts[point * std::ssize(cuts) / points - 1];
    json["curve"].push_back({cut.rows(), cut.accuracy(), cut.sure_accuracy(), cut.threshold});
  }
  if (const std::optional<Coverage>& own = judged.evaluation.coverage) {
    json["own"] = {{"answered", own->answered_rows},
                   {"out_of_scope", own->out_of_scope_rows},
                   {"out_of_scope_answered", own->out_of_scope_answered}};
    for (const Score& score : own->scores) json["own"][score.name] = score.value;
  }
  return json;
}

}  // namespace tamis::report
