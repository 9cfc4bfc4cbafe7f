// What the tasks that choose labels by probability share.
#pragma once

#include "metrics/calibration.hpp"
#include "tasks/kind.hpp"

namespace tamis::tasks {

class Classification : public Kind {
 public:
  using Kind::Kind;

  Metrics measure(const Scored& scored) const override;
  double fit_temperature(const Scored& scored) const override;

 protected:
  // The loss that is reported and calibrated, which has no class weights.
  virtual metrics::CrossEntropy entropy(Floats logits, Floats targets, double temperature) const = 0;
};

inline float sigmoid(double logit) { return static_cast<float>(1 / (1 + std::exp(-logit))); }

// `negative` and `positive` weigh the two outcomes.
double binary_cross_entropy(double logit, double negative, double positive, float& gradient);

std::vector<int> ids_reaching(Floats targets, float least);

}  // namespace tamis::tasks
