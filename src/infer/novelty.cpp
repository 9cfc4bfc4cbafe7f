#include "infer/novelty.hpp"

#include <algorithm>
#include <cmath>

#include <utility>
#include "infer/scoring.hpp"

namespace tamis::infer {
namespace {

void append_text_vector(Vectors& vectors, const Readout& row) {
  for (const std::span<const float> half : {row.summary, row.head_input}) {
    vectors.append(half);
    normalize(std::span(vectors.values).last(half.size()));
  }
}

// Each half gets its share of the whole's squared length, however much of it the centre was.
void centre_halves(Vectors& vectors, std::span<const float> centre) {
  constexpr float kSummarysShare = 0.25F;
  vectors.subtract(centre);
  const Index half = vectors.width / 2;
  for (Index part = 0; part < 2 * vectors.size(); ++part) {
    const std::span<float> values = std::span(vectors.values).subspan(part * half, half);
    normalize(values);
    const float length = std::sqrt(part % 2 == 0 ? kSummarysShare : 1 - kSummarysShare);
    for (float& value : values) value *= length;
  }
}

}  // namespace

Vectors text_vectors(const OpenedModel& model, Tape& tape, const TokenRows& rows, Stored<float>& logits,
                     Observer* observer) {
  Vectors vectors{2 * model.source.config.hidden};
  read_out(model.network, tape, rows, observer, [&](const Readout& row) {
    logits.append(row.logits);
    append_text_vector(vectors, row);
  });
  model.require_finite(logits);
  return vectors;
}

model::KnownTexts known_texts(Vectors vectors) {
  std::vector<float> centre = vectors.mean();
  centre_halves(vectors, centre);
  return {std::move(centre), std::move(vectors)};
}

Novelty::Novelty(Backend& backend, std::shared_ptr<const model::KnownTexts> known)
    : known_(std::move(known)), similarity_(backend, known_->vectors) {}

std::vector<float> Novelty::of(Vectors vectors, bool are_known) {
  centre_halves(vectors, known_->centre);
  const Index count = are_known ? 2 : 1;
  const std::vector<Neighbour> nearest = similarity_.nearest(vectors, count);
  std::vector<float> distances;
  for (Index last = count - 1; last < std::ssize(nearest); last += count)
    distances.push_back(std::clamp(1 - nearest[last].similarity, 0.F, 2.F));
  return distances;
}

Outputs Novelty::answer(const OpenedModel& model, Tape& tape, const TokenRows& rows, Observer* observer) {
  constexpr Index kRowsAtOnce = 1024;
  Outputs outputs{.truncated = rows.truncation()};
  Vectors waiting{known_->vectors.width};
  const auto flush = [&] {
    model.require_finite(waiting.values);
    outputs.novelty.append(of(std::exchange(waiting, {waiting.width})));
  };
  read_out(model.network, tape, rows, observer, [&](const Readout& row) {
    outputs.logits.append(row.logits);
    append_text_vector(waiting, row);
    if (waiting.size() == kRowsAtOnce) flush();
  });
  flush();
  model.require_finite(outputs.logits);
  return outputs;
}

}  // namespace tamis::infer
