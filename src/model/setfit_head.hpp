// A SetFit model's head, from scikit-learn's or torch's objects in model_head.pkl. None of its code is run.
#pragma once

#include "model/source.hpp"

namespace tamis::model {

struct SetFitHead {
  struct Output {
    // In a chain, the vector's are followed by one for each earlier output's decision.
    std::vector<double> weights;
    double bias = 0;
    std::size_t label = 0;
  };

  Settings settings;
  std::vector<Output> outputs;  // a label that has none has the logit 0
  bool normalizes = false;
  bool one_against_rest = false;  // the classes' scores are their sigmoids, over the sum of those

  std::vector<float> logits(std::vector<float> vector) const;
};

// `width` is that of the sentence encoder's vectors. Refuses a head that is not implemented.
SetFitHead read_setfit_head(const fs::path& folder, Index width, Observer& observer);

}  // namespace tamis::model
