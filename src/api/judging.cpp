// A Model's calls on labelled files.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "api/engine.hpp"
#include "base/errors.hpp"
#include "report/report.hpp"
#include "tasks/kind.hpp"
#include "tasks/pairing.hpp"
#include "tasks/tag_set.hpp"

namespace tamis {
namespace {

// The names of a row's labels, sorted, since two models may number them differently; or its values.
std::string spelled(const model::Settings& settings, std::span<const int> ids, tasks::Floats values) {
  if (!describe_task(settings.task).probabilities) return fmt::to_string(fmt::join(values, ","));
  std::vector<std::string> names;
  for (const int id : ids) names.push_back(settings.labels[id]);
  std::ranges::sort(names, {}, data::label_key);
  return fmt::to_string(fmt::join(names, ","));
}

// Only a model that abstains can have rows out of scope.
RowList judged_rows(const data::Dataset& rows, const model::Settings& settings, Observer* observer) {
  return settings.abstention ? infer::rows_in_scope(rows, settings, observer) : all_rows(rows.size());
}

struct Side {
  const model::Settings& settings;
  infer::Judgement judgement;

  tasks::Scored scored() const { return infer::scored_view(judgement.logits, judgement.rows, settings); }

  std::string truth(std::size_t row) const {
    const tasks::Floats targets = judgement.rows.targets.row(row);
    return spelled(settings, tasks::kind_of(settings.task).true_labels(targets), targets);
  }

  Prediction answer(std::size_t row) const { return tasks::decide(scored().logits_of(row), scored().rule()); }

  // A tagger's, for the truth or its own answer.
  std::string entities(std::size_t row, const tasks::TagSet& tags, bool own) const {
    const data::TaggedRows& rows = judgement.rows.targets.tagged.value();
    std::vector<data::Mention> listed;
    if (own) {
      for (const auto& found :
           tags.decode(scored().logits_of(row), rows.words[row], settings.viterbi).entities)
        listed.push_back(found.mention);
    }
    return tasks::spelled_entities(judgement.rows.source.texts[row].first, own ? listed : rows.entities[row],
                                   tags);
  }
};

std::vector<DifferingRow> differing_entities(const Side& one, const Side& other) {
  const data::Dataset& source = one.judgement.rows.source;
  const tasks::TagSet tags(one.settings.labels);
  const tasks::TagSet others(other.settings.labels);
  std::vector<DifferingRow> rows;
  for (std::size_t row = 0; row < source.size(); ++row) {
    DifferingRow differing{source.places[row].line, source.texts[row], one.entities(row, tags, /*own=*/false),
                           one.entities(row, tags, /*own=*/true), other.entities(row, others, /*own=*/true)};
    if (differing.answer != differing.other_answer) rows.push_back(std::move(differing));
  }
  return rows;
}

std::vector<DifferingRow> differing_rows(const Side& one, const Side& other) {
  const data::Dataset& source = one.judgement.rows.source;
  const bool by_label = describe_task(one.settings.task).probabilities;
  std::vector<std::pair<float, DifferingRow>> found;
  for (std::size_t row = 0; row < source.size(); ++row) {
    const Prediction first = one.answer(row);
    const Prediction second = other.answer(row);
    DifferingRow differing{source.places[row].line, source.texts[row], one.truth(row),
                           spelled(one.settings, first.labels, first.scores),
                           spelled(other.settings, second.labels, second.scores)};
    // A file of ids means to each model its own labels, whatever they are called.
    const bool renamed = data::label_key(differing.truth) != data::label_key(other.truth(row));
    if (by_label && (renamed ? first.labels == second.labels
                             : data::label_key(differing.answer) == data::label_key(differing.other_answer)))
      continue;
    float gap = 0;
    for (std::size_t id = 0; !by_label && id < first.scores.size(); ++id)
      gap = std::max(gap, std::abs(first.scores[id] - second.scores[id]));
    if (by_label || gap > 0) found.emplace_back(gap, std::move(differing));
  }
  std::ranges::stable_sort(found, std::greater(), &std::pair<float, DifferingRow>::first);
  std::vector<DifferingRow> rows(found.size());
  std::ranges::transform(found, rows.begin(), [](auto& item) { return std::move(item.second); });
  return rows;
}

}  // namespace

infer::Judgement Model::State::judge(const data::Dataset& rows, Observer* observer) const {
  const model::Settings own = infer::scored_as(rows, settings());
  const RowList in_scope = judged_rows(rows, own, observer);
  infer::LabelledRows labelled = infer::labelled_rows(rows, in_scope, own, observer);
  std::unique_lock lock(engine->turn);
  const infer::Outputs outputs = answer(rows.texts, observer);
  lock.unlock();
  return infer::judge(outputs, in_scope, std::move(labelled), own, observer);
}

Evaluation Model::evaluate(const std::filesystem::path& file, const TableOptions& table,
                           Observer* observer) const {
  require_classifier();
  return state_->judge(infer::read_labelled_file(file, table, state_->settings(), observer), observer)
      .evaluation;
}

Report Model::report(const std::filesystem::path& file, const TableOptions& table, Observer* observer) const {
  require_classifier();
  const model::Source& source = state_->engine->model.source;
  const data::Dataset all = infer::read_labelled_file(file, table, state_->settings(), observer);
  const model::Settings settings = infer::scored_as(all, state_->settings());
  const auto [rows, logits, evaluation, verdicts] = state_->judge(all, observer);
  std::optional<report::Judged> judged;
  if (!logits.empty()) judged.emplace(report::Judged{rows, logits, evaluation, table.by, "", verdicts});
  return {evaluation,
          report::report_page(source, settings, judged,
                              state_->zero_shot ? std::nullopt : report::read_log(source.folder))};
}

PairedEvaluation Model::evaluate_against(const Model& other, const std::filesystem::path& file,
                                         const TableOptions& table, Observer* observer) const {
  require_classifier();
  other.require_classifier();
  const data::Dataset rows = infer::read_labelled_file(file, table, state_->settings(), observer);
  const model::Settings own = infer::scored_as(rows, state_->settings());
  const model::Settings others = infer::scored_as(rows, other.state_->settings());
  if (own.task != others.task) {
    refuse("the task of @against is {}, and the model's is {}; compare two of one task",
           describe_task(others.task).name, describe_task(own.task).name);
  }

  // Each reads the columns that it would by itself.
  const bool alike = own.text_columns == others.text_columns || !table.text.empty();
  const data::Dataset others_rows = alike ? rows : infer::read_labelled_file(file, table, others, observer);
  // Each refuses a label that it lacks, before either scores a row.
  const auto scope = [](const data::Dataset& all, const model::Settings& settings) {
    RowList in_scope = judged_rows(all, settings, nullptr);
    infer::labelled_rows(all, in_scope, settings, nullptr);
    return in_scope;
  };
  if (const auto in_scope = scope(rows, own); in_scope.empty() || in_scope != scope(others_rows, others))
    refuse("{}: has labels that the two models do not both know; leave those rows out", file.string());
  const Side first{own, state_->judge(rows, observer)};
  const Side second{others, other.state_->judge(others_rows, observer)};
  PairedEvaluation paired{
      first.judgement.evaluation, second.judgement.evaluation,
      tasks::paired_differences(first.scored(), second.scored(), state_->engine->runtime.pool),
      own.is_tagger() ? differing_entities(first, second) : differing_rows(first, second)};
  // Of two classes it is the positive one's, and that may be another for each.
  if (data::label_key(paired.model.metrics.positive) != data::label_key(paired.other.metrics.positive))
    std::erase_if(paired.differences, [](const Score& score) { return score.name == "average_precision"; });
  return paired;
}

}  // namespace tamis
