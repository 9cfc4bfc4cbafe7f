#include "infer/selection.hpp"

#include <algorithm>
#include <cmath>

#include "base/notes.hpp"
#include "data/spelling.hpp"
#include "data/split.hpp"
#include "infer/scoring.hpp"
#include "vectors/cover.hpp"

namespace tamis::infer {
namespace {

// Candidates for each row that is wanted. With fewer, the picks crowd at a few borders between classes.
constexpr std::size_t kCandidates = 10;
// With no doubt to go by.
constexpr std::size_t kFewestBlindCandidates = 5000;
constexpr std::size_t kMostCandidates = 30'000;

// One less the lead of the best class; of several labels, how near the nearest is to its threshold.
float doubt_of(std::vector<float> scores, const model::Settings& settings) {
  if (describe_task(settings.task).exclusive) {
    std::partial_sort(scores.begin(), scores.begin() + 2, scores.end(), std::greater());
    return 1 - (scores[0] - scores[1]);
  }
  float most = 0;
  for (std::size_t id = 0; id < scores.size(); ++id) {
    const float threshold = settings.thresholds.empty() ? 0.5F : settings.thresholds[id];
    const float score = scores[id];
    if (threshold <= 0 || threshold >= 1) continue;
    most = std::max(most, score > threshold ? (1 - score) / (1 - threshold) : score / threshold);
  }
  return most;
}

std::vector<Text> texts_of(std::span<const SelectedRow> rows, std::span<const Text> all) {
  std::vector<Text> texts;
  for (const SelectedRow& row : rows) texts.push_back(all[row.row]);
  return texts;
}

}  // namespace

std::vector<SelectedRow> select_rows(std::span<const Text> texts, const SelectOptions& options,
                                     const Predictor& predict, const model::Settings& settings,
                                     const OpenedModel& encoder, Tape& tape, ThreadPool& pool) {
  constexpr std::size_t kRowsAtOnce = 1024;
  if (options.rows < 1 || options.rows > SelectOptions::kMostRows)
    refuse("@rows is {}, and must be from 1 to {}", options.rows, SelectOptions::kMostRows);
  std::vector<std::size_t> open = data::distinct_rows(texts, options.labelled);
  std::erase_if(
      open, [&](std::size_t row) { return !texts[row].tokens && data::trimmed(texts[row].first).empty(); });
  if (std::ssize(open) < options.rows) {
    warn(options.observer,
         "there {} only {} to select, less duplicates, empty texts and those labelled already",
         open.size() == 1 ? "is" : "are", counted(open.size(), "row"));
  }
  const bool doubts = predict && describe_task(settings.task).probabilities;
  const std::size_t wanted = std::clamp<std::size_t>(kCandidates * options.rows,
                                                     doubts ? 0 : kFewestBlindCandidates, kMostCandidates);
  std::vector<SelectedRow> candidates;
  for (const std::size_t i : sample_of(open.size(), doubts ? open.size() : wanted, 0))
    candidates.push_back({open[i]});

  for (std::size_t first = 0; doubts && first < candidates.size(); first += kRowsAtOnce) {
    if (options.observer != nullptr && options.observer->stop_requested()) throw Interrupted("interrupted");
    const auto part = std::span(candidates).subspan(first, std::min(kRowsAtOnce, candidates.size() - first));
    for (std::size_t i = 0; Prediction & answer : predict(texts_of(part, texts)))
      part[i++].doubt = doubt_of(std::move(answer.scores), settings);
    if (options.observer != nullptr)
      options.observer->on_scoring({static_cast<Index>(first + part.size()), std::ssize(candidates)});
  }
  std::ranges::stable_sort(candidates, std::greater(), &SelectedRow::doubt);
  candidates.resize(std::min(candidates.size(), wanted));

  const Vectors vectors = sentence_vectors(
      encoder.network, tape, encoder.tokenize(texts_of(candidates, texts), pool), options.observer);
  encoder.require_finite(vectors.values);
  std::vector<float> weights;
  weights.reserve(candidates.size());
  // Where the model is sure of every row, variety decides.
  for (const SelectedRow& row : candidates) weights.push_back(row.doubt + 1e-6F);
  std::vector<SelectedRow> picks;
  for (const std::size_t pick : cover(tape.backend(), vectors, weights, options.rows))
    picks.push_back(candidates[pick]);
  if (!predict) return picks;
  for (std::size_t i = 0; Prediction & answer : predict(texts_of(picks, texts)))
    picks[i++].prediction = std::move(answer);
  return picks;
}

}  // namespace tamis::infer
