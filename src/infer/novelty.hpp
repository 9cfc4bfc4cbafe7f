// How unlike a text is to those that a classifier knows.
#pragma once

#include "infer/opened_model.hpp"
#include "infer/outputs.hpp"
#include "vectors/similarity.hpp"

namespace tamis::infer {

// Adds the rows' logits to `logits`, and returns their vectors. Each has two halves of length 1: the summary,
// which keeps a text's subject, and the head's input, which keeps what tells the classes apart.
Vectors text_vectors(const OpenedModel& model, Tape& tape, const TokenRows& rows, Stored<float>& logits,
                     Observer* observer);

model::KnownTexts known_texts(Vectors vectors);

class Novelty {
 public:
  Novelty(Backend& backend, std::shared_ptr<const model::KnownTexts> known);

  // One less the cosine with the nearest known text. With `are_known`, that is the nearest but itself.
  std::vector<float> of(Vectors vectors, bool are_known = false);

  // With each row's logits.
  Outputs answer(const OpenedModel& model, Tape& tape, const TokenRows& rows, Observer* observer);

 private:
  std::shared_ptr<const model::KnownTexts> known_;
  Similarity similarity_;
};

}  // namespace tamis::infer
