#include "train/pace.hpp"

#include <algorithm>

#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "data/spelling.hpp"
#include "train/teamwork.hpp"

namespace tamis::training {
namespace {

// The median of `count` tries.
double matmul_seconds(Backend& backend, Index tokens, Index width, std::size_t count) {
  Arena arena(backend.memory());
  const Buffer weight = arena.allocate(DType::f32, width, width);
  const Buffer zeros = arena.allocate(DType::f32, tokens, width);
  const Buffer input = arena.allocate(backend.operand_type(), tokens, width);
  const Buffer output = arena.allocate(backend.operand_type(), tokens, width);
  backend.zero(weight);
  backend.zero(zeros);
  backend.elementwise({.input = zeros, .output = input});
  const Buffer prepared =
      backend.traits().operand_copies ? backend.prepare(weight, backend.operand_type(), arena) : Buffer();
  std::vector<double> times(count);
  for (double& time : times) {
    const TimeLimit watch;
    backend.encoder_matmuls().linear(
        {.input = input, .weight = weight, .prepared = prepared, .output = output});
    backend.finish();
    time = watch.spent();
  }
  std::ranges::sort(times);
  return times[count / 2];
}

}  // namespace

double parse_duration(const std::string& text) {
  constexpr double kLongest = 366 * 24 * 3600;
  double seconds = 0;
  const std::string spelled = data::folded(text);
  for (std::string_view rest = spelled; !rest.empty();) {
    const auto take = [&](std::size_t count) {
      const std::string_view part = rest.substr(0, count);
      rest.remove_prefix(part.size());
      return data::trimmed(part);
    };
    const std::optional<double> number = data::parse_number(take(rest.find_first_not_of("0123456789. ")));
    const std::string_view unit = take(rest.find_first_of("0123456789"));
    const double each = data::is_one_of(unit, "s sec second seconds")   ? 1
                        : data::is_one_of(unit, "m min minute minutes") ? 60
                        : data::is_one_of(unit, "h hour hours")         ? 3600
                                                                        : 0;
    if (!number || unit.empty() || each == 0)
      refuse("@time is {}; give a number and its unit, such as 90s, 10m or 2h", in_quotes(text));
    seconds += *number * each;
  }
  if (seconds < 1 || seconds > kLongest)
    refuse("@time is {}, and must be from a second to a year", in_quotes(text));
  return seconds;
}

std::string rough_duration(double seconds) {
  const auto [each, unit] = seconds < 90     ? std::pair(1, "second")
                            : seconds < 5400 ? std::pair(60, "minute")
                                             : std::pair(3600, "hour");
  return counted(static_cast<std::size_t>(std::llround(seconds / each)), unit);
}

double dense_weights(const model::Config& config) {
  return static_cast<double>(config.layers * config.hidden *
                             (4 * config.hidden + config.feed_forward_width()));
}

double measure_speed(const TrainOptions& options, Backend& backend) {
  // A step has three matmuls for each weight, and spends about a quarter of its time on other work.
  constexpr double kMatmulsOfAStep = 4;
  constexpr double kSlowSeconds = 0.02;
  // It works up to a base-size model's matmul, which would take the reference device seconds.
  double own = 0;
  for (Index part = 16; part >= 1; part /= 2) {
    const Index tokens = backend.traits().training_tokens / 4 / part;
    const Index width = 768 / part;
    const double seconds = matmul_seconds(backend, tokens, width, part == 1 ? 15 : 3);
    own = static_cast<double>(tokens * width * width) / seconds / kMatmulsOfAStep;
    if (seconds > kSlowSeconds) break;
  }
  if (options.cluster == nullptr) return own;
  const std::vector<double> all = team_of(options)->gather<double>({&own, 1});
  return std::accumulate(all.begin(), all.end(), 0.0);
}

void Pace::add_step(double seconds) {
  constexpr Index kRecentSteps = 25;
  // The first step is slow, since it touches all of its memory for the first time. The second replaces it.
  step_seconds_ +=
      (seconds - step_seconds_) / static_cast<double>(std::clamp<Index>(steps_++, 1, kRecentSteps));
}

Index Pace::steps_in(double seconds) const {
  return static_cast<Index>(std::clamp(seconds / step_seconds_ + 0.5, 0.0, 2e9));
}

}  // namespace tamis::training
