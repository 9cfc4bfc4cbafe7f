// A small model in front of a large one: it answers the rows that it is sure of, and hands on the rest.
#pragma once

#include "infer/opened_model.hpp"
#include "infer/outputs.hpp"
#include "model/cascade_folder.hpp"

namespace tamis::infer {

class Cascade {
 public:
  // Reads no weights. Refuses two models that do not answer the same question.
  Cascade(model::CascadeConfig config, const LoadOptions& options);

  // The small model's logits, in the shape of the large one's, whose temperature and thresholds apply to
  // both.
  struct Attempt {
    Stored<float> logits;
    Stored<double> margins;  // below 0 for a row that the large model must answer, whatever the logits
    std::vector<bool> truncated;
  };
  Attempt attempt(Tape& tape, const data::Texts& texts, ThreadPool& pool, Observer* observer) const;

  Outputs answer(Tape& tape, const data::Texts& texts, ThreadPool& pool, Observer* observer) const;

  bool hands_on(double margin) const { return margin < config_.info.margin; }
  const CascadeInfo& info() const { return config_.info; }
  OpenedModel& small() { return small_; }
  OpenedModel& large() { return large_; }

 private:
  model::CascadeConfig config_;
  OpenedModel small_;
  OpenedModel large_;
};

}  // namespace tamis::infer
