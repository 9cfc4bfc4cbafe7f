// The fitted temperature against SciPy's minimiser, and thresholds against scikit-learn's best F1.
#include "rows.hpp"

namespace tamis::tasks {
namespace {

TEST(Temperature, HasTheLeastLoss) {
  EXPECT_NEAR(fit_temperature(class_rows(2).scored()), 1.1167165, 1e-6);
  EXPECT_NEAR(fit_temperature(with_one_logit(class_rows(2)).scored()), 1.1167165, 1e-6);
  EXPECT_NEAR(fit_temperature(class_rows(4).scored()), 1.5546635, 1e-6);
  EXPECT_NEAR(fit_temperature(multi_label_rows().scored()), 2.6675771, 1e-6);
}

TEST(Temperature, StaysFiniteWhereTheLossHasNoMinimum) {
  EXPECT_EQ(fit_temperature(value_rows().scored()), 1);
  EXPECT_EQ(fit_temperature(Rows{Task::single_label, {"a", "b"}, {-1, 1}, {1, 0, 0, 1}}.scored()), 1);
  EXPECT_EQ(fit_temperature(Rows{Task::single_label, {"a", "b"}, {0, 0}, {1, 0, 0, 1}}.scored()), 1);
  EXPECT_NEAR(fit_temperature(Rows{Task::single_label, {"a", "b"}, {1, -1}, {1, 0, 0, 1}}.scored()), 100,
              1e-4);
}

TEST(Thresholds, GiveEachLabelItsBestF1) {
  const Rows rows = multi_label_rows();
  Scored scored = rows.scored();
  scored.temperature = 2;
  const std::vector<float> thresholds = fit_thresholds(scored);
  scored.thresholds = thresholds;
  const Metrics metrics = measure(scored);
  EXPECT_DOUBLE_EQ(metrics.classes[0].f1, 0.625);
  EXPECT_DOUBLE_EQ(metrics.classes[1].f1, 0.75);
  EXPECT_DOUBLE_EQ(metrics.classes[2].f1, 8.0 / 13);
}

TEST(Thresholds, StayAtOneHalfWithoutAReasonToMove) {
  const Rows rows{Task::multi_label, {"right", "absent"}, {4, 1, -1, -1}, {1, 0, 0, 0}};
  EXPECT_THAT(fit_thresholds(rows.scored()), ElementsAre(0.5, 0.5));
  EXPECT_TRUE(fit_thresholds(class_rows(2).scored()).empty());
}

}  // namespace
}  // namespace tamis::tasks
