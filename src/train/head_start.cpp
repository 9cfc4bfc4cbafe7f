#include "train/head_start.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "base/notes.hpp"
#include "infer/scoring.hpp"
#include "train/probe.hpp"
#include "train/teamwork.hpp"
#include "vectors/similarity.hpp"

namespace tamis::training {
namespace {

// More rows make a better head, but the steps that follow make up for that at less cost.
constexpr std::size_t kProbeRows = 1024;
constexpr std::size_t kProbeRowsALabel = 64;
// By when the rows are read. A row teaches the head more than a step would, at a third of the cost.
constexpr double kProbeShareOfTime = 0.7;
// A fit that is cut short is worse than one that is late, so these only stop one that is far too slow.
constexpr double kFitShareOfTime = 0.9;
constexpr double kRefitShareOfTime = 1.08;
// Of a head that is fitted again at the end. One that is less sure leaves the encoder more to learn.
constexpr double kFirstShareOfFreedom = 0.25;
constexpr double kModelLabelsShareOfFreedom = 0.1;

struct ProbeRows {
  std::vector<std::size_t> rows;  // of the job's training rows
  Vectors inputs;                 // the head's, for each
};

// The class names, and then the job's own rows in a random order, so that any first few will do.
ProbeRows read_rows(const Job& job, Learner& learner, bool may_hurry) {
  constexpr std::size_t kRowsAtOnce = 128;
  std::vector<std::size_t> order = first_rows(job.train.tokens.size());
  shuffle(std::span(order).first(job.own_rows().tokens.size()), RandomKey(job.options.seed).fork("probe"));
  const std::size_t names = order.size() - job.own_rows().tokens.size();
  std::rotate(order.begin(), order.end() - static_cast<Index>(names), order.end());
  const std::size_t enough = names + std::max(kProbeRows, kProbeRowsALabel * job.settings.labels.size());
  // A model's labels have mistakes, which take every row to outvote.
  if (job.labeller.empty()) order.resize(std::min(order.size(), enough));

  ProbeRows read{.inputs = {job.base.config.hidden}};
  while (read.rows.size() < order.size()) {
    const auto next =
        std::span(order).subspan(read.rows.size(), std::min(kRowsAtOnce, order.size() - read.rows.size()));
    read.inputs.append(learner.head_inputs(job.train.tokens.subset(std::span<const std::size_t>(next))));
    read.rows.insert(read.rows.end(), next.begin(), next.end());
    job.observer.on_scoring({std::ssize(read.rows), std::ssize(order)});
    if (may_hurry && job.limit &&
        anywhere(job.options, job.limit->spent() > kProbeShareOfTime * job.limit->seconds))
      break;
  }
  job.observer.on_scoring({std::ssize(order), std::ssize(order)});
  if (!infer::all_finite(read.inputs.values))
    refuse("{}: gives NaN or infinity, so its weights are damaged", job.base.name);
  return read;
}

std::vector<float> cross_validate(const Job& job, const Probe& probe, const ProbeRows& all,
                                  Backend& backend) {
  const Index outputs = job.settings.outputs();
  Vectors logits = Vectors::zeros(std::ssize(job.own_rows().tokens), outputs);
  for (const std::vector<std::size_t>& fold : job.folds) {
    if (anywhere(job.options, job.observer.stop_requested())) throw Interrupted("interrupted");
    std::vector<std::size_t> held_out;
    std::vector<std::size_t> others;
    for (std::size_t i = 0; i < all.rows.size(); ++i)
      (std::ranges::binary_search(fold, all.rows[i]) ? held_out : others).push_back(i);
    const data::Targets targets = job.train.targets.subset(all.rows).subset(others);
    const Vectors scored =
        probe.fit(backend, all.inputs.subset(others), targets).apply(backend, all.inputs.subset(held_out));
    for (Index i = 0; i < scored.size(); ++i)
      std::ranges::copy(scored[i], logits[static_cast<Index>(all.rows[held_out[i]])].begin());
  }
  return std::move(logits.values);
}

Probe probe_of(const Job& job, const Dense& output, double share_of_time, Backend& backend) {
  Probe probe{
      .loss = Loss(job.settings.task, job.class_weights),
      .freedom = tasks::kind_of(job.settings.task).facts.probe_freedom,
      .start = {downloaded(backend, output.weight->value), downloaded(backend, output.bias->value).values},
      .fixed = job.kept_rows};
  probe.fixed.resize(job.settings.outputs());
  // Ranks may take different numbers of iterations, so they cannot ask each other here.
  probe.is_due = [&job, share_of_time] {
    if (job.options.cluster == nullptr && job.observer.stop_requested()) throw Interrupted("interrupted");
    return job.limit && job.limit->spent() > share_of_time * job.limit->seconds;
  };
  return probe;
}

void fit_output(const Job& job, const Probe& probe, const ProbeRows& read, const Dense& output,
                Backend& backend) {
  const LinearLayer fitted = probe.fit(backend, read.inputs, job.train.targets.subset(read.rows));
  // Processors round differently, and every rank must hold the same weights.
  backend.upload(leaders(job.options, fitted.weights.values).data(), output.weight->value);
  backend.upload(leaders(job.options, fitted.bias).data(), output.bias->value);
}

}  // namespace

double probe_bytes(double rows, double labels) {
  constexpr double kCopiesOfLogits = 4;
  return kCopiesOfLogits * sizeof(float) * labels *
         std::min(rows, std::max<double>(kProbeRows, kProbeRowsALabel * labels));
}

void check_probe_memory(const Job& job) {
  const std::size_t rows = job.train.tokens.size();
  const std::size_t labels = job.settings.labels.size();
  const double needed = probe_bytes(static_cast<double>(rows), static_cast<double>(labels));
  if (const auto available = static_cast<double>(available_memory()); needed > available) {
    refuse("fitting the head to {} of {} needs about {:.0f} MB and {:.0f} MB is available; {}",
           counted(rows, "row"), counted(labels, "label"), needed / 1e6, available / 1e6,
           job.new_head ? worded("give @head default") : worded("give fewer rows, or a @model with no head"));
  }
}

HeadStart fit_head(const Job& job, Learner& learner, Backend& backend) {
  const auto passes = [&](double share, double more_seconds) {
    return job.limit && anywhere(job.options, job.limit->spent() + more_seconds > share * job.limit->seconds);
  };
  const Dense& output = learner.network().output_layer();
  const Probe probe = probe_of(job, output, kFitShareOfTime, backend);
  const TimeLimit watch;
  const ProbeRows read = read_rows(job, learner, /*may_hurry=*/true);
  const double reading = watch.spent();
  const bool whole = read.rows.size() == job.train.tokens.size();
  const bool refits = job.method.few_labels && whole && !passes(kFitShareOfTime, reading);
  Probe first = probe;
  if (refits) first.freedom *= kFirstShareOfFreedom;
  if (!job.labeller.empty() && !job.method.few_labels) first.freedom *= kModelLabelsShareOfFreedom;
  fit_output(job, first, read, output, backend);

  HeadStart start;
  const double fitting = watch.spent() - reading;
  if (refits) start.refit_seconds = reading + fitting;
  if (job.folds.empty()) return start;
  if (whole && !passes(kFitShareOfTime, fitting * static_cast<double>(job.folds.size()))) {
    start.cross_validated = cross_validate(job, probe, read, backend);
  } else {
    warn(&job.observer, "@time is too short to cross-validate, so the model has no score and no calibration");
  }
  return start;
}

void refit_head(const Job& job, Learner& learner, Backend& backend) {
  const Dense& output = learner.network().output_layer();
  fit_output(job, probe_of(job, output, kRefitShareOfTime, backend),
             read_rows(job, learner, /*may_hurry=*/false), output, backend);
}

}  // namespace tamis::training
