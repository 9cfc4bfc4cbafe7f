#include "train/lbfgs.hpp"

#include <cmath>
#include <deque>
#include <numeric>

#include "vectors/vectors.hpp"

namespace tamis::training {
namespace {

constexpr int kMostIterations = 100;
constexpr std::size_t kRemembered = 8;
constexpr int kMostHalvings = 30;
// Of the value.
constexpr double kLeastGain = 1e-5;
// Armijo's: the share of the slope's promise that a step must keep.
constexpr double kEnough = 1e-4;

double inner(std::span<const float> one, std::span<const float> other) {
  return std::transform_reduce(one.begin(), one.end(), other.begin(), 0.0, std::plus(),
                               [](double a, double b) { return a * b; });
}

struct Secant {
  std::vector<float> move;
  std::vector<float> turn;  // of the gradient
  double curvature;
};

// The estimate of the inverse Hessian, times the gradient: the two-loop recursion.
std::vector<float> newton_step(std::vector<float> step, const std::deque<Secant>& history) {
  std::vector<double> shares(history.size());
  for (std::size_t i = history.size(); i-- > 0;) {
    shares[i] = inner(history[i].move, step) / history[i].curvature;
    add_scaled(step, history[i].turn, static_cast<float>(-shares[i]));
  }
  if (history.empty()) {
    normalize(step);
    return step;
  }
  const double scale = history.back().curvature / inner(history.back().turn, history.back().turn);
  for (float& value : step) value = static_cast<float>(value * scale);
  for (std::size_t i = 0; i < history.size(); ++i) {
    const double back = inner(history[i].turn, step) / history[i].curvature;
    add_scaled(step, history[i].move, static_cast<float>(shares[i] - back));
  }
  return step;
}

}  // namespace

std::vector<float> minimize(const Objective& objective, std::size_t size,
                            const std::function<bool()>& is_due) {
  std::vector<float> point(size);
  std::vector<float> gradient(size);
  double value = objective(point, gradient);
  std::deque<Secant> history;
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    const std::vector<float> step = newton_step(gradient, history);
    const double slope = inner(step, gradient);
    if (!(slope > 0)) break;
    Secant last{{}, std::vector<float>(size), 0};
    double next = 0;
    // No loss is below 0, so the first step need go no further than the slope takes to get there.
    auto length = static_cast<float>(history.empty() ? value / slope : 1);
    for (int halvings = 0;; ++halvings, length /= 2) {
      if (halvings == kMostHalvings) return point;
      last.move = point;
      add_scaled(last.move, step, -length);
      next = objective(last.move, last.turn);
      if (next <= value - kEnough * length * slope) break;
    }
    std::swap(point, last.move);
    std::swap(gradient, last.turn);
    if (value - next <= kLeastGain * value) break;
    value = next;
    if (is_due && is_due()) break;
    // Both are the old less the new, and so their product has the right sign.
    add_scaled(last.move, point, -1);
    add_scaled(last.turn, gradient, -1);
    last.curvature = inner(last.move, last.turn);
    if (last.curvature > 0) history.push_back(std::move(last));
    if (history.size() > kRemembered) history.pop_front();
  }
  return point;
}

}  // namespace tamis::training
