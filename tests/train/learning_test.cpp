// Few labels, time limits, new classes and abstaining, on a tiny model.
#include <cmath>
#include <nlohmann/json.hpp>

#include "backend/cpu/cpu_backend.hpp"
#include "base/json.hpp"
#include "data/class_names.hpp"
#include "metrics/coverage.hpp"
#include "train/pace.hpp"
#include "train/probe.hpp"
#include "train/training_fixture.hpp"
#include "vectors/clusters.hpp"
#include "vectors/cover.hpp"
#include "vectors/similarity.hpp"

namespace tamis::test {
namespace {

class Numerics : public testing::Test {
 public:
  // `each` unit vectors around each of the first `count` axes, cluster after cluster.
  static Vectors clusters(Index count, Index each, double spread) {
    Vectors vectors = Vectors::zeros(count * each, 12);
    for (Index i = 0; i < std::ssize(vectors.values); ++i)
      vectors.values[i] =
          static_cast<float>(spread * RandomKey(i).normal() + (i % 12 == i / 12 / each ? 1 : 0));
    vectors.normalize();
    return vectors;
  }

  ThreadPool pool{1};
  std::unique_ptr<Backend> backend = make_cpu_backend(pool, {Precision::f32});
};

TEST_F(Numerics, AProbeOfValuesIsTheRidgeRegression) {
  // The inputs lie 1 from their mean, so the slope is sum(x y) / (sum(x x) + 1 / (2 C)).
  const Vectors inputs{1, {4, 6, 4, 6}};
  const data::Targets targets{1, {997, 1003, 997, 1003}};
  const training::Probe probe{
      training::Loss(Task::regression, {}), 0.25, {Vectors::zeros(1, 1), {0}}, {false}};
  const training::LinearLayer layer = probe.fit(*backend, inputs, targets);
  EXPECT_NEAR(layer.weights.values[0], 12.0 / 6, 1e-2);
  EXPECT_NEAR(layer.apply(*backend, {1, {5}}).values[0], 1000, 1e-2);
}

TEST_F(Numerics, AProbeLeavesFixedOutputsAndCountsWeights) {
  const Vectors inputs{1, {1, 1, 1, 1}};
  data::Targets targets{2, {1, 0, 1, 0, 1, 0, 0, 1}};
  targets.weights = {1, 1, 1, 9};
  const training::Probe probe{
      training::Loss(Task::single_label, {}), 30, {{1, {2, 7}}, {3, 7}}, {true, false}};
  const training::LinearLayer layer = probe.fit(*backend, inputs, targets);
  EXPECT_EQ(layer.weights.values[0], 2);
  EXPECT_EQ(layer.bias[0], 3);
  const Vectors logits = layer.apply(*backend, inputs);
  EXPECT_NEAR(logits[0][1] - logits[0][0], std::log(3), 1e-2);
}

TEST_F(Numerics, NearestGivesTheMostSimilarFirst) {
  const Vectors known{2, {1, 0, 0, 1, 0.6F, 0.8F}};
  const std::vector<Neighbour> found = Similarity(*backend, known).nearest({2, {0, 1, 1, 0}}, 2);
  std::vector<Index> rows(found.size());
  std::ranges::transform(found, rows.begin(), &Neighbour::row);
  EXPECT_THAT(rows, testing::ElementsAre(1, 2, 0, 2));
  EXPECT_FLOAT_EQ(found[1].similarity, 0.8F);
}

TEST_F(Numerics, ACoverTakesOneOfEachClusterAndTheHeaviestFirst) {
  std::vector<float> weights(40, 1);
  std::fill_n(weights.begin() + 20, 10, 3.F);
  std::vector<std::size_t> picks = cover(*backend, clusters(4, 10, 0.05), weights, 4);
  for (std::size_t& pick : picks) pick /= 10;
  EXPECT_EQ(picks.front(), 2);
  EXPECT_THAT(picks, testing::UnorderedElementsAre(0, 1, 2, 3));
}

TEST_F(Numerics, ClustersMoveFromPoorNamesToTheirRows) {
  const Vectors rows = clusters(3, 60, 0.15);
  // Each name is nearly as close to the next class as to its own.
  Vectors names = Vectors::zeros(3, 12);
  for (Index id = 0; id < 3; ++id) {
    names[id][id] = 1;
    names[id][(id + 1) % 3] = 0.85F;
  }
  names.normalize();
  const auto right = [](const Vectors& scores) {
    Index count = 0;
    for (Index row = 0; row < scores.size(); ++row)
      count += std::ranges::max_element(scores[row]) - scores[row].begin() == row / 60 ? 1 : 0;
    return count;
  };
  EXPECT_LT(right(Similarity(*backend, names).of(rows)), 160);
  EXPECT_EQ(right(cluster_by_names(*backend, rows, names)), 180);
}

TEST(Cuts, NeverPartEqualScores) {
  const float near = std::nextafter(0.5F, 0.F);
  const auto cuts = metrics::all_cuts({{1, true}, {1, false}, {0.5F, true}, {near, false}});
  ASSERT_EQ(cuts.size(), 3);
  EXPECT_EQ(cuts[0].rows(), 2);
  EXPECT_EQ(cuts[0].threshold, 0.75F);
  EXPECT_EQ(cuts[1].threshold, near);
  EXPECT_EQ(cuts[2].threshold, 0);
  EXPECT_EQ(cuts[2].accuracy(), 0.5);
}

TEST(Cuts, TheFewestRowsAreJustEnough) {
  const std::int64_t rows = metrics::fewest_rows_for(0.97);
  EXPECT_GE((metrics::Cut{0, {rows, 0}}.sure_accuracy()), 0.97);
  EXPECT_LT((metrics::Cut{0, {rows - 1, 0}}.sure_accuracy()), 0.97);
}

TEST(ClassNames, AreSpelledOutAndToldFromCodes) {
  EXPECT_EQ(data::spelled_out("card_arrival"), "card arrival");
  EXPECT_EQ(data::spelled_out("BookRestaurant"), "Book Restaurant");
  EXPECT_EQ(data::spelled_out("my PayPal_id"), "my PayPal_id");
  for (const char* name : {"billing", "not_toxic", "Sci/Tech", "体育", "L2: refunds"})
    EXPECT_TRUE(data::is_descriptive(name)) << name;
  for (const char* name : {"3", "B", "LABEL_0", "class 12", "True", "other", "-1", "c17"})
    EXPECT_FALSE(data::is_descriptive(name)) << name;
}

TEST(Durations, TakeUnitsAndRefuseAnythingElse) {
  EXPECT_EQ(training::parse_duration("90s"), 90);
  EXPECT_EQ(training::parse_duration("1.5 Hours"), 5400);
  EXPECT_EQ(training::parse_duration("1h30m"), 5400);
  for (const char* text : {"10", "m", "-5m", "0s", "1h30", "5 days", "1e99s", "nan s", "1..2m", " "})
    EXPECT_THROW(training::parse_duration(text), InputError) << text;
}

TEST(Pace, ForgetsTheFirstStepAndFollowsTheLatest) {
  training::Pace pace;
  pace.add_step(10);
  pace.add_step(1);
  EXPECT_EQ(pace.steps_in(100), 100);
  for (int step = 0; step < 300; ++step) pace.add_step(2);
  EXPECT_EQ(pace.steps_in(100), 50);
  EXPECT_EQ(pace.steps_in(-1), 0);
}

class FewLabels : public Training {
 public:
  FewLabels() {
    options.head = Head::mean_norm;
    options.valid.clear();
    options.epochs = 0;
    options.learning_rate.reset();
  }
};

TEST_F(FewLabels, ResumeBitForBitWhereverTheyStop) {
  struct Counter : Observer {
    bool stop_requested() override { return ++polls < 0; }
    int polls = 0;
  } counter;
  options.observer = &counter;
  const TrainResult whole = train(options);
  options.observer = nullptr;
  ASSERT_TRUE(whole.cross_validated);
  const std::string expected = weights();
  // From the first fit, through its folds and the steps, to the last fit.
  for (int polls = counter.polls; polls > 0; polls -= 23) {
    options.out = scratch.path() / std::to_string(polls);
    options.resume = false;
    interrupt(polls);
    options.resume = true;
    const TrainResult resumed = train(options);
    EXPECT_EQ(weights(), expected) << polls;
    EXPECT_EQ(resumed.validation.value_or(Evaluation()).metrics.find("loss"),
              whole.validation.value_or(Evaluation()).metrics.find("loss"));
  }
}

TEST_F(FewLabels, ATimedRunKeepsItsChoicesAndEndsAtTheLowestRate) {
  struct Rates : Observer {
    void on_step(const TrainProgress& progress) override { all.push_back(progress.learning_rate); }
    std::vector<double> all;
  } rates;
  struct AtStep : Observer {
    void on_step(const TrainProgress& progress) override { step = progress.step; }
    bool stop_requested() override { return step == 10; }
    std::int64_t step = 0;
  } stopper;
  options.time = "100h";
  options.observer = &stopper;
  EXPECT_THROW(train(options), Interrupted);
  options.resume = true;
  options.observer = &rates;
  const TrainResult result = train(options);
  EXPECT_EQ(result.steps, 30);
  EXPECT_FALSE(result.stopped_early);
  EXPECT_LT(rates.all.back(), rates.all.front() / 10);
  EXPECT_EQ(read_json_object(options.out / "tamis.json")["training"]["run"]["chosen"]["options"]["max_steps"],
            30);
}

TEST_F(Training, ARowsWeightCountsEvenInABatchOfOne) {
  const auto first_loss = [&](const char* weight) {
    options.table.in_memory = {std::make_shared<const MemoryTable>(
        MemoryTable{"held", {{"text", {"a", "b"}}, {"label", {"x", "y"}}, {"w", {weight, "1"}}}})};
    return train(options).loss;
  };
  options = {.model = options.model,
             .data = {"held"},
             .out = options.out,
             .valid_fraction = 0,
             .max_steps = 1,
             .batch_size = 1,
             .shuffle = false,
             .weight = "w"};
  EXPECT_NEAR(first_loss("3") / first_loss("1"), 1.5, 1e-6);
}

TEST_F(Training, ACalibratedModelAbstainsAlikeInEveryCall) {
  train(options);
  const fs::path out = scratch.path() / "careful";
  const CalibrateResult result = calibrate({.model = options.out.string(),
                                            .valid = options.valid,
                                            .out = out,
                                            .accuracy = 0.6,
                                            .unfamiliar = 0.3});
  EXPECT_GT(result.abstention.known_rows, 1);
  const Model model = Model::load(out.string());
  const fs::path file = write_tiny_rows(scratch, 50, 2);
  TextReader reader(file);
  std::vector<Text> texts;
  for (TextRow row; reader.next(row);) texts.push_back(row.text);
  std::int64_t answered = 0;
  for (const Prediction& row : model.predict(texts)) {
    EXPECT_EQ(row.labels.empty(), row.abstained);
    answered += row.abstained ? 0 : 1;
  }
  EXPECT_THAT(answered, testing::AllOf(testing::Gt(0), testing::Lt(50)));
  EXPECT_EQ(model.evaluate(file).coverage.value_or(Coverage()).answered_rows, answered);
  EXPECT_EQ(model.select(texts, {.rows = 3}).size(), 3);
  EXPECT_TRUE(model.evaluate_against(Model::load(options.out.string()), file).rows.empty());
}

}  // namespace
}  // namespace tamis::test
