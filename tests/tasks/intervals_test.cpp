// Intervals against SciPy's where it has them, and otherwise by how often they hold the truth.
#include <algorithm>
#include <cmath>
#include <map>

#include "base/random.hpp"
#include "rows.hpp"

namespace tamis::tasks {
namespace {

Interval interval_of(const Metrics& metrics, const std::string& name) {
  return std::ranges::find(metrics.scores, name, &Score::name)->interval.value();
}

// An over-confident model, so that its calibration error is not zero.
Rows drawn_rows(RandomKey key, std::size_t count) {
  Rows rows{Task::single_label, {"a", "b", "c"}};
  for (std::size_t row = 0; row < count; ++row) {
    for (std::size_t label = 0; label < 3; ++label) {
      rows.targets.push_back(key.fork(row).below(3) == label ? 1 : 0);
      rows.logits.push_back(4 *
                            (static_cast<float>(key.fork(row).fork(label).normal()) + rows.targets.back()));
    }
  }
  return rows;
}

TEST(Intervals, EqualSciPys) {
  const Interval wilson = interval_of(measure(class_rows(2).scored()), "accuracy");
  EXPECT_NEAR(wilson.low, 0.738854109, 1e-8);
  EXPECT_NEAR(wilson.high, 0.919025594, 1e-8);
  const Interval fisher = interval_of(measure(value_rows().scored()), "pearson");
  EXPECT_NEAR(fisher.low, 0.601913342, 1e-8);
  EXPECT_NEAR(fisher.high, 0.838276941, 1e-8);
}

TEST(Intervals, HoldTheirValueAndCanBeLeftOut) {
  for (const Rows& rows : {class_rows(2), class_rows(4), multi_label_rows(), value_rows()}) {
    Scored scored = rows.scored();
    for (const Score& score : measure(scored).scores) {
      EXPECT_LE(score.interval.value().low, score.value) << score.name;
      EXPECT_GE(score.interval.value().high, score.value) << score.name;
    }
    scored.intervals = false;
    for (const Score& score : measure(scored).scores) EXPECT_FALSE(score.interval);
  }
}

TEST(Intervals, FourRightRowsProveLittle) {
  const Rows rows{Task::single_label, {"a", "b"}, {-1, -2, 1, 2}, {1, 0, 1, 0, 0, 1, 0, 1}};
  for (const char* name : {"accuracy", "f1", "auc"}) {
    EXPECT_NEAR(interval_of(measure(rows.scored()), name).low, 0.5101, 1e-4) << name;
  }
}

// Of 300 samples, 285 should cover the truth, give or take 3.8: the bounds are over three of those away.
TEST(Intervals, CoverTheTruthNineteenTimesInTwenty) {
  const Rows population = drawn_rows(RandomKey(1), 100'000);
  Scored whole = population.scored();
  whole.intervals = false;
  const Metrics truth = measure(whole);
  std::map<std::string, int> covered;
  for (std::uint64_t sample = 0; sample < 300; ++sample) {
    const Metrics metrics = measure(drawn_rows(RandomKey(2).fork(sample), 150).scored());
    for (const Score& score : truth.scores) {
      const Interval interval = interval_of(metrics, score.name);
      covered[score.name] += interval.low <= score.value && score.value <= interval.high ? 1 : 0;
    }
  }
  // The calibration error of a small sample is itself too high, so its interval promises less.
  covered.erase("calibration_error");
  for (const auto& [name, count] : covered)
    EXPECT_THAT(count, testing::AllOf(testing::Ge(272), testing::Le(297))) << name;
}

}  // namespace
}  // namespace tamis::tasks
