#include "infer/verdicts.hpp"

#include <map>

#include "base/notes.hpp"
#include "metrics/intervals.hpp"
#include "tasks/alignment.hpp"
#include "tasks/kind.hpp"

namespace tamis::infer {

RowList rows_in_scope(const data::Dataset& rows, const model::Settings& settings, Observer* observer) {
  if (!describe_task(settings.task).exclusive || rows.label_columns.size() > 1) return all_rows(rows.size());
  const data::LabelSet labels = label_set(settings);
  const data::LabelIndex index(labels.names);
  std::map<std::string_view, bool> known;
  std::vector<std::string> lacking;
  const auto has = [&](std::string_view cell, std::size_t row) {
    if (index.by_name(cell)) return true;
    // It may yet be an id, a yes or no, or a probability.
    try {
      tasks::encode_labels(rows.subset({row}), labels);
      return true;
    } catch (const InputError&) {
      lacking.emplace_back(cell);
      return false;
    }
  };
  RowList in_scope;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto [entry, added] = known.try_emplace(data::required_label(rows, row));
    if (added) entry->second = has(entry->first, row);
    if (entry->second) in_scope.push_back(row);
  }
  if (!lacking.empty()) {
    warn(observer, "{}: taking {} as out of scope, since the model lacks {}", rows.files.front(),
         counted(rows.size() - in_scope.size(), "row"), quoted_list(lacking));
  }
  return in_scope;
}

Stored<Verdict> verdicts_of(const Outputs& outputs, const RowList& in_scope, const data::Targets& targets,
                            const model::Settings& settings) {
  const tasks::Kind& kind = tasks::kind_of(settings.task);
  const tasks::DecisionRule rule{settings.task, settings.temperature, settings.thresholds};
  Stored<Verdict> verdicts;
  for (std::size_t row = 0, next = 0; row < outputs.size(); ++row) {
    const Prediction given = outputs.prediction(row, settings);
    Verdict verdict{.confidence = std::ranges::max(given.scores),
                    .novelty = given.novelty,
                    .in_scope = next < in_scope.size() && in_scope[next] == row,
                    .answered = !given.abstained};
    if (verdict.in_scope)
      verdict.right = kind.decide(given.logits, rule).labels == kind.true_labels(targets.row(next++));
    verdicts.push_back(verdict);
  }
  return verdicts;
}

Coverage coverage_of(const Stored<Verdict>& verdicts) {
  Coverage coverage{.rows = std::ssize(verdicts)};
  std::int64_t right = 0;
  std::vector<metrics::Ranked> by_novelty;
  by_novelty.reserve(verdicts.size());
  for (const Verdict& row : verdicts) {
    coverage.answered_rows += row.answered ? 1 : 0;
    coverage.out_of_scope_rows += row.in_scope ? 0 : 1;
    coverage.out_of_scope_answered += row.answered && !row.in_scope ? 1 : 0;
    right += row.answered && row.right ? 1 : 0;
    by_novelty.push_back({row.novelty, !row.in_scope, static_cast<std::uint32_t>(by_novelty.size())});
  }
  const auto add_share = [&](const char* name, std::int64_t part, std::int64_t whole) {
    if (whole == 0) return;
    const double share = static_cast<double>(part) / static_cast<double>(whole);
    coverage.scores.push_back({name, share, metrics::share_interval(share, whole)});
  };
  add_share("coverage", coverage.answered_rows, coverage.rows);
  add_share("accuracy_answered", right, coverage.answered_rows);
  if (std::ranges::none_of(verdicts, [](const Verdict& row) { return row.novelty > 0; })) return coverage;
  metrics::RankingMeans ranking(verdicts.size());
  ranking.add_label(by_novelty);
  for (const Score& score : ranking.scores()) {
    if (score.name == "auc") coverage.scores.push_back({"novelty_auc", score.value, score.interval});
  }
  return coverage;
}

Stored<metrics::Cut> cuts_of(const Stored<Verdict>& verdicts, float most_novelty) {
  std::vector<metrics::Ranked> familiar;
  familiar.reserve(verdicts.size());
  for (const Verdict& row : verdicts) {
    if (row.novelty <= most_novelty)
      familiar.push_back({row.confidence, row.right, static_cast<std::uint32_t>(familiar.size())});
  }
  return metrics::all_cuts(std::move(familiar));
}

LabelledRows labelled_rows(const data::Dataset& rows, const RowList& in_scope,
                           const model::Settings& settings, Observer* observer) {
  LabelledRows labelled{.source = in_scope.size() == rows.size() ? rows : rows.subset(in_scope)};
  labelled.targets = tasks::encode_labels(labelled.source, label_set(settings), observer);
  labelled.groups = labelled.source.by;
  tasks::check_groups(labelled.groups);
  return labelled;
}

Judgement judge(const Outputs& outputs, const RowList& in_scope, LabelledRows rows,
                const model::Settings& settings, Observer* observer) {
  tasks::align_targets(rows.targets, outputs.words, rows.source, observer);
  Outputs own = in_scope.size() == outputs.size() ? outputs : outputs.subset(in_scope);
  Judgement judgement{.evaluation = evaluate_outputs(own, rows, settings, observer)};
  if (settings.abstention) {
    judgement.verdicts = verdicts_of(outputs, in_scope, rows.targets, settings);
    judgement.evaluation.coverage = coverage_of(judgement.verdicts);
  }
  judgement.rows = std::move(rows);
  judgement.logits = std::move(own.logits);
  return judgement;
}

}  // namespace tamis::infer
