#include "compress/lessons.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/notes.hpp"
#include "compress/transfer_text.hpp"
#include "infer/scoring.hpp"
#include "train/identity.hpp"
#include "train/teamwork.hpp"

namespace tamis::compress {
namespace {

constexpr double kUsualAugment = 1.5;
// For classes. The other tasks' losses have other scales, against which no weight is known to help.
constexpr double kUsualMatchHidden = 5;
// Of the teacher's summary of a row. They are held for every row, so at a kilobyte each.
constexpr Index kMostChannels = 256;

// What the run that is being resumed had for an option; one that is older than the option had 0.
std::optional<double> resumed_value(const TrainOptions& training, std::string_view option) {
  const std::string run = training::resumed_run(training);
  if (run.empty()) return std::nullopt;
  const Json object = parse_json_object(run, training.out.string());
  return std::clamp(JsonFields(object, training.out.string()).number(flag_of(option)).value_or(0), 0.0,
                    100.0);
}

// Gives each column a mean of 0 and a variance of 1, or the few channels with outliers would be all that
// counts.
void standardize(std::span<float> values, std::size_t width) {
  const double share = static_cast<double>(width) / static_cast<double>(values.size());
  std::vector<double> means(width);
  std::vector<double> variances(width, 1e-12);
  for (std::size_t i = 0; i < values.size(); ++i) means[i % width] += share * values[i];
  for (std::size_t i = 0; i < values.size(); ++i)
    variances[i % width] += share * (values[i] - means[i % width]) * (values[i] - means[i % width]);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>((values[i] - means[i % width]) / std::sqrt(variances[i % width]));
}

training::Teacher describe_teacher(const DistillOptions& options, const model::Source& source,
                                   std::span<const Text> texts) {
  const auto chosen = [&](std::optional<double> given, std::string_view option, double usual) {
    return given.value_or(resumed_value(options.training, option).value_or(usual));
  };
  const bool has_words =
      std::ranges::none_of(texts, [](const Text& text) { return text.tokens.has_value(); });
  const bool classes = describe_task(source.settings.task).exclusive;
  training::Teacher teacher{
      .checksum = training::checksum_of(source),
      .temperature = options.temperature,
      .augment = chosen(options.augment, "augment", has_words ? kUsualAugment : 0),
      .match_hidden = chosen(options.match_hidden, "match_hidden", classes ? kUsualMatchHidden : 0)};
  if (teacher.augment > 0 && !has_words) refuse("@augment needs text, and @data holds tokens; leave it out");
  if (teacher.match_hidden > 0) teacher.channels = std::min(kMostChannels, source.config.hidden);
  return teacher;
}

data::Targets score_rows(const DistillOptions& options, infer::OpenedModel& teacher,
                         const infer::TokenRows& rows, const Bench& bench, Index channels,
                         std::vector<float>& summaries) {
  note(&bench.observer, "the teacher scores {}; any labels in @data are not used",
       counted(rows.size(), "row"));
  const model::Network& network = teacher.load(bench.tape.backend()).network;
  summaries = training::score_together(options.training, rows, [&](const infer::TokenRows& share) {
    return infer::compute_logits_and_summaries(network, bench.tape, share, channels, &bench.observer);
  });
  teacher.require_finite(summaries);
  // The logits are taken out in place, since the rest may take a gigabyte.
  const Index outputs = network.outputs();
  std::vector<float> logits;
  auto kept = summaries.begin();
  for (auto row = summaries.begin(); row != summaries.end(); row += outputs + channels) {
    logits.insert(logits.end(), row, row + outputs);
    kept = std::copy(row + outputs, row + outputs + channels, kept);
  }
  summaries.erase(kept, summaries.end());
  if (channels > 0) standardize(summaries, channels);

  data::Targets targets{rows.size(), teacher.source.settings.labels.size()};
  for (const Prediction& prediction : teacher.decide(logits, options.temperature))
    targets.values.insert(targets.values.end(), prediction.scores.begin(), prediction.scores.end());
  return targets;
}

}  // namespace

void set_lessons(training::Job& job, const DistillOptions& options, infer::OpenedModel& teacher,
                 std::span<const Text> texts, const Bench& bench) {
  training::Teacher& lessons = job.teacher.emplace(describe_teacher(options, teacher.source, texts));
  const auto made =
      static_cast<std::size_t>(std::llround(lessons.augment * static_cast<double>(texts.size())));
  lessons.added_rows = static_cast<Index>(made);
  if (made > 0) note(&bench.observer, "adding {}, masked and recombined (@augment)", counted(made, "row"));
  const auto all_rows = [&](const model::Source& source, const text::Fit& fit) {
    const RandomKey key = RandomKey(options.training.seed).fork("transfer");
    std::vector<Text> all = make_transfer_text(texts, made, key, source.tokenizer);
    all.insert(all.begin(), texts.begin(), texts.end());
    return infer::TokenRows(all, source, fit, bench.pool);
  };
  job.train.tokens = all_rows(job.base, job.fit);
  lessons.score = [&options, &teacher, &bench, rows = all_rows(teacher.source, teacher.fit),
                   channels = lessons.channels, summaries = lessons.summaries] {
    return score_rows(options, teacher, rows, bench, channels, *summaries);
  };
}

}  // namespace tamis::compress
