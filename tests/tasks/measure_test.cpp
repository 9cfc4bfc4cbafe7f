// Every score against scikit-learn's and SciPy's, and the cases where one is not defined.
#include <cmath>

#include "rows.hpp"
#include "tamis/error.hpp"

namespace tamis::tasks {
namespace {

void expect_scores(const Rows& rows, const std::vector<std::pair<std::string, double>>& expected) {
  const Metrics metrics = measure(rows.scored());
  EXPECT_EQ(metrics.scores.size(), expected.size());
  for (const auto& [name, value] : expected)
    EXPECT_NEAR(metrics.find(name).value_or(NAN), value, 1e-7) << name;
}

TEST(Measure, TwoClassesWithTwoLogitsOrOne) {
  for (const Rows& rows : {class_rows(2), with_one_logit(class_rows(2))}) {
    expect_scores(rows, {{"loss", 0.378057787},
                         {"accuracy", 0.85},
                         {"f1", 0.836907279},
                         {"precision", 0.829024677},
                         {"recall", 0.85},
                         {"micro_f1", 0.85},
                         {"micro_precision", 0.85},
                         {"micro_recall", 0.85},
                         {"auc", 0.92125},
                         {"average_precision", 0.847927740},
                         {"mcc", 0.678700632},
                         {"calibration_error", 0.073709610}});
    EXPECT_EQ(measure(rows.scored()).positive, "b");
  }
}

TEST(Measure, FourClasses) {
  const Rows rows = class_rows(4);
  expect_scores(rows, {{"loss", 1.109119655},
                       {"accuracy", 0.55},
                       {"f1", 0.539760179},
                       {"precision", 0.538395979},
                       {"recall", 0.55},
                       {"micro_f1", 0.55},
                       {"micro_precision", 0.55},
                       {"micro_recall", 0.55},
                       {"auc", 0.7950625},
                       {"average_precision", 0.609603124},
                       {"mcc", 0.388296109},
                       {"calibration_error", 0.159363514}});
  const Metrics metrics = measure(rows.scored());
  EXPECT_THAT(metrics.confusion, ElementsAre(ElementsAre(11, 1, 5, 3), ElementsAre(1, 5, 4, 0),
                                             ElementsAre(3, 2, 11, 4), ElementsAre(1, 3, 0, 6)));
  EXPECT_EQ(metrics.classes[1].support, 10);
  EXPECT_DOUBLE_EQ(metrics.classes[1].precision, 5.0 / 11);
  EXPECT_DOUBLE_EQ(metrics.classes[1].recall, 0.5);
  EXPECT_DOUBLE_EQ(metrics.classes[1].f1, 10.0 / 21);
}

TEST(Measure, SeveralLabelsARow) {
  expect_scores(multi_label_rows(), {{"loss", 0.740941913},
                                     {"accuracy", 0.266666667},
                                     {"f1", 0.604676665},
                                     {"precision", 0.504473304},
                                     {"recall", 0.777777778},
                                     {"micro_f1", 0.606741573},
                                     {"micro_precision", 0.5},
                                     {"micro_recall", 0.771428571},
                                     {"auc", 0.765462963},
                                     {"average_precision", 0.719938630},
                                     {"calibration_error", 0.242447981}});
}

TEST(Measure, Regression) {
  expect_scores(value_rows(), {{"loss", 2.5375},
                               {"pearson", 0.742373226},
                               {"spearman", 0.739299745},
                               {"mse", 2.5375},
                               {"mae", 1.375}});
}

TEST(Measure, ClassThatIsNeitherTrueNorPredictedIsNotAveraged) {
  const Rows rows{Task::single_label, {"a", "b", "c"}, {1, 0, 0, 0, 1, 0}, {1, 0, 0, 0, 1, 0}};
  EXPECT_EQ(measure(rows.scored()).find("f1"), 1);
  EXPECT_EQ(measure(rows.scored()).find("auc"), 1);
}

TEST(Measure, ScoresThatAreNotDefinedAreLeftOut) {
  const Rows one_class{Task::single_label, {"a", "b"}, {1, -1}, {0, 1, 0, 1}};
  EXPECT_EQ(measure(one_class.scored()).find("auc"), std::nullopt);
  EXPECT_EQ(measure(one_class.scored()).find("mcc"), 0);
  const Rows constant{Task::regression, {"y"}, {0.1F, 0.1F, 0.1F}, {1, 2, 3}};
  EXPECT_EQ(measure(constant.scored()).find("pearson"), std::nullopt);
  EXPECT_EQ(measure({}).rows, 0);
}

TEST(Measure, SoftLabelsAndHugeLogits) {
  const Rows soft{Task::single_label, {"0", "1"}, {0, 2}, {0.75, 0.25, 0.5, 0.5}};
  EXPECT_NEAR(*measure(soft.scored()).find("loss"), (std::log(2) + std::log1p(std::exp(-2)) + 1) / 2, 1e-12);
  EXPECT_EQ(measure(soft.scored()).find("accuracy"), 1);
  const Rows huge{Task::single_label, {"0", "1"}, {5000, -5000}, {0, 1}};
  EXPECT_EQ(measure(huge.scored()).find("loss"), 10000);
}

TEST(Measure, NanIsAnError) {
  Rows rows = class_rows(2);
  rows.logits[7] = NAN;
  EXPECT_THROW(measure(rows.scored()), Error);
}

TEST(Measure, GroupsAreSortedAndScoredApart) {
  const Rows rows{Task::single_label, {"a", "b"}, {1, 1, 1}, {0, 1, 1, 0, 0, 1}};
  const Evaluation evaluation = evaluate(rows.scored(), std::vector<std::string>{"tr", "es", "tr"});
  ASSERT_EQ(evaluation.groups.size(), 2U);
  EXPECT_EQ(evaluation.groups[0].value, "es");
  EXPECT_EQ(evaluation.groups[0].metrics.find("accuracy"), 0);
  EXPECT_EQ(evaluation.groups[1].metrics.rows, 2);
  EXPECT_EQ(evaluation.groups[1].metrics.find("accuracy"), 1);
  EXPECT_EQ(only_predicted_label(evaluation.metrics), "b");
  EXPECT_EQ(only_predicted_label(evaluation.groups[1].metrics), std::nullopt);
  EXPECT_EQ(only_predicted_label(measure(class_rows(2).scored())), std::nullopt);
}

TEST(Decide, TiesThresholdsAndTemperature) {
  EXPECT_THAT(decide(std::vector{1.0F, 3.0F, 3.0F}, {Task::single_label}).labels, ElementsAre(1));
  EXPECT_THAT(decide(std::vector{0.0F}, {Task::single_label}).labels, ElementsAre(0));
  const std::vector thresholds{0.5F, 0.2F};
  EXPECT_THAT(decide(std::vector{0.0F, -1.0F}, {Task::multi_label, 1, thresholds}).labels, ElementsAre(1));
  const Prediction cooled = decide(std::vector{2 * std::log(3.0F)}, {Task::single_label, 2});
  EXPECT_THAT(cooled.scores, ElementsAre(testing::FloatEq(0.25), testing::FloatEq(0.75)));
  EXPECT_THAT(cooled.logits, ElementsAre(2 * std::log(3.0F)));
}

}  // namespace
}  // namespace tamis::tasks
