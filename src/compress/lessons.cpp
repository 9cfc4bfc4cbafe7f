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
// Of the teacher's summary of a row. They are stored for every row, at a kilobyte each.
constexpr Index kMostChannels = 256;

// What the run that is being resumed had for an option; one that is older than the option had 0.
std::optional<double> resumed_value(const TrainOptions& training, std::string_view option) {
  const std::string run = training::resumed_run(training);
  if (run.empty()) return std::nullopt;
  const Json object = parse_json_object(run, training.out.string());
  return std::clamp(JsonFields(object, training.out.string()).number(flag_of(option)).value_or(0), 0.0,
                    100.0);
}

// Gives each of a row's last `width` columns a mean of 0 and a variance of 1, or the few channels with
// outliers would be all that counts.
void standardize(Stored<float>& values, std::size_t rows, std::size_t width) {
  const std::size_t stride = values.size() / rows;
  const auto each = [&](const auto& use) {
    for (std::size_t row = 0; row < rows; ++row) {
      const std::span<float> own = values.edit(row * stride, stride).last(width);
      for (std::size_t i = 0; i < width; ++i) use(own[i], i);
    }
  };
  const double share = static_cast<double>(width) / static_cast<double>(rows * width);
  std::vector<double> means(width);
  std::vector<double> variances(width, 1e-12);
  each([&](float value, std::size_t i) { means[i] += share * value; });
  each([&](float value, std::size_t i) { variances[i] += share * (value - means[i]) * (value - means[i]); });
  each([&](float& value, std::size_t i) {
    value = static_cast<float>((value - means[i]) / std::sqrt(variances[i]));
  });
}

training::Teacher describe_teacher(const DistillOptions& options, const model::Source& source,
                                   const data::Texts& texts) {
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
                         Stored<float>& lessons) {
  note(&bench.observer, "the teacher scores {}; any labels in @data are not used",
       counted(rows.size(), "row"));
  const model::Network& network = teacher.load(bench.tape.backend()).network;
  lessons = training::score_together(options.training, rows, [&](const infer::TokenRows& share) {
    return infer::compute_logits_and_summaries(network, bench.tape, share, channels, &bench.observer);
  });
  teacher.require_finite(lessons);
  if (channels > 0) standardize(lessons, rows.size(), channels);
  const Index outputs = network.outputs();
  Stored<float> scores;
  for (std::size_t row = 0; row < rows.size(); ++row)
    scores.append(
        teacher.decide(lessons.view(row * (outputs + channels), outputs), options.temperature).scores);
  return {teacher.source.settings.labels.size(), scores};
}

}  // namespace

void set_lessons(training::Job& job, const DistillOptions& options, infer::OpenedModel& teacher,
                 const data::Texts& texts, const Bench& bench) {
  training::Teacher& lessons = job.teacher.emplace(describe_teacher(options, teacher.source, texts));
  const auto made =
      static_cast<std::size_t>(std::llround(lessons.augment * static_cast<double>(texts.size())));
  lessons.added_rows = static_cast<Index>(made);
  if (made > 0) note(&bench.observer, "adding {}, masked and recombined (@augment)", counted(made, "row"));
  const auto tokenized = [&](const model::Source& source, const text::Fit& fit) {
    const RandomKey key = RandomKey(options.training.seed).fork("transfer");
    return infer::TokenRows(texts.followed_by(make_transfer_text(texts, made, key, source.tokenizer)), source,
                            fit, bench.pool);
  };
  job.train.tokens = tokenized(job.base, job.fit);
  lessons.score = [&options, &teacher, &bench, rows = tokenized(teacher.source, teacher.fit),
                   channels = lessons.channels, kept = lessons.outputs] {
    return score_rows(options, teacher, rows, bench, channels, *kept);
  };
}

}  // namespace tamis::compress
