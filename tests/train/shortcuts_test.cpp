// What --fast leaves out, and what it must not change.
#include "train/shortcuts.hpp"

#include "backend/cpu/cpu_backend.hpp"
#include "infer/scoring.hpp"
#include "model/weights.hpp"
#include "train/training_fixture.hpp"

namespace tamis::test {
namespace {

TEST(SampleRows, EveryRowWeighsOneOnAverageAndEasyRowsAreMostlySkipped) {
  constexpr int kDraws = 4000;
  std::vector<double> sizes(40, 0.001);
  sizes[3] = 2;
  sizes[7] = 0.5;
  std::vector<double> means(sizes.size());
  for (int draw = 0; draw < kDraws; ++draw) {
    const std::vector<float> weights = training::sample_rows(sizes, 1, RandomKey(draw));
    ASSERT_EQ(weights[3], 1);
    // The chances add up to 1 + 0.5 + 38 * 0.1.
    ASSERT_THAT(40 - std::ranges::count(weights, 0.F), testing::AnyOf(5, 6));
    for (std::size_t row = 0; row < sizes.size(); ++row) means[row] += weights[row] / kDraws;
  }
  // Four standard deviations.
  EXPECT_THAT(means, testing::Each(testing::DoubleNear(1, 0.19)));
}

TEST(SampleRows, KeepsEveryRowThatItCannotJudge) {
  EXPECT_THAT(training::sample_rows(std::vector{0.0, 0.0, 0.0}, 0, RandomKey()), testing::Each(1));
  EXPECT_THAT(training::sample_rows(std::vector{0.0, 1.0, 0.0}, std::nan(""), RandomKey()), testing::Each(1));
  EXPECT_THAT(training::sample_rows(std::vector{0.0}, 1, RandomKey()), testing::Each(1));
}

TEST(Resting, StartsWithNothingAndSparesTheTopQuarter) {
  EXPECT_EQ(training::lowest_learning_level(0, 130, 12), 0);
  EXPECT_EQ(training::lowest_learning_level(10, 130, 12), 1);
  EXPECT_EQ(training::lowest_learning_level(129, 130, 12), 10);
}

TEST_F(Training, FastLearnsAndResumesBitForBit) {
  // With fewer rows, whether any run gets every answer right depends on its seed.
  options.data = {write_tiny_rows(scratch, 96)};
  options.epochs = 8;
  options.runtime.precision = Precision::f32;
  const TrainResult exact = train(options);
  const std::string exact_weights = weights();
  options.fast = true;
  const TrainResult fast = train(options);
  const std::string expected = weights();
  EXPECT_FALSE(expected == exact_weights);
  EXPECT_EQ(fast.validation->metrics.find("accuracy"), 1);
  EXPECT_EQ(fast.tokens, exact.tokens);
  options.resume = true;
  for (const int polls : {3, 18, 34}) {
    options.out = scratch.path() / fmt::format("stopped-{}", polls);
    interrupt(polls);
    train(options);
    EXPECT_TRUE(weights() == expected) << polls;
  }
  options.fast = false;
  EXPECT_THAT(refusal([&] { train(options); }), HasSubstr("--fast"));
}

TEST_F(Training, AForecastFollowsTheWeightsOfFrozenAndTrainedLayers) {
  ThreadPool pool(1);
  const auto backend = make_cpu_backend(pool, {Precision::f32});
  const model::Source source = model::open_source(options.model, "", nullptr);
  model::Network network(*source.family, source.config, Head::cls, 2);
  const model::Trainable trainable{.lowest_level = 2};
  bind_weights(network, source.checkpoint, /*new_head=*/true);
  load_weights(network, source.checkpoint, *backend, &trainable);
  const infer::TokenRows rows(std::vector<Text>{{"a b good"}, {"c bad"}}, source, source.fit(0, {}), pool);
  Tape tape(*backend);
  training::Forecaster forecaster(network, tape);
  for (int turn = 0; turn < 2; ++turn) {
    const std::vector<float> exact = infer::compute_logits(network, tape, rows);
    EXPECT_THAT(forecaster.logits(rows), testing::Pointwise(testing::FloatNear(0.05), exact));
    EXPECT_EQ(infer::compute_logits(network, tape, rows), exact) << "the network must be left in float";
    backend->zero(network.tensors().dense_layers().back().weight->parameter.value);
  }
}

}  // namespace
}  // namespace tamis::test
