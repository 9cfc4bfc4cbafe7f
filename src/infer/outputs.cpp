#include "infer/outputs.hpp"

#include <algorithm>

#include "tasks/measure.hpp"

namespace tamis::infer {

Outputs Outputs::subset(const RowList& rows) const {
  Outputs part{.logits = logits.subset(rows, logits.size() / size()), .novelty = novelty.subset(rows)};
  for (const std::size_t row : rows) {
    part.truncated.push_back(truncated[row]);
    if (!handed_on.empty()) part.handed_on.push_back(handed_on[row]);
  }
  return part;
}

Prediction Outputs::prediction(std::size_t row, const model::Settings& settings,
                               std::string_view text) const {
  if (!words.empty()) {
    const std::size_t width = settings.labels.size();
    return tasks::decide(logits.view(words.start(row) * width, words[row].size() * width),
                         {.task = settings.task,
                          .labels = settings.labels,
                          .viterbi = settings.viterbi,
                          .words = words[row],
                          .text = text});
  }
  std::vector<float> own(logits.size() / size());
  logits.read(row * own.size(), own);
  Prediction answer = tasks::decide(own, {settings.task, settings.temperature, settings.thresholds});
  answer.truncated = truncated[row];
  answer.handed_on = !handed_on.empty() && handed_on[row];
  answer.novelty = novelty.empty() ? 0 : novelty[row];
  if (!settings.abstention) return answer;
  const AbstentionInfo& rule = settings.abstention->rule;
  const bool unsure =
      describe_task(settings.task).exclusive && std::ranges::max(answer.scores) <= rule.least_score;
  answer.abstained = unsure || answer.novelty > rule.most_novelty;
  if (answer.abstained) answer.labels.clear();
  return answer;
}

}  // namespace tamis::infer
