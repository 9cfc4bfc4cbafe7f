// What --fast leaves out, and what it must not change.
#include "train/shortcuts.hpp"

#include "backend/cpu/cpu_backend.hpp"
#include "infer/scoring.hpp"
#include "model/lora.hpp"
#include "model/weights.hpp"
#include "train/training_fixture.hpp"

namespace tamis::test {
namespace {

TEST(SampleRows, EveryRowWeighsOneOnAverageAndEasyRowsAreMostlySkipped) {
  constexpr int kDraws = 8500;
  std::vector<double> sizes(40, 0.001);
  sizes[3] = 2;
  sizes[7] = 0.5;
  std::vector<double> means(sizes.size());
  for (int draw = 0; draw < kDraws; ++draw) {
    const std::vector<float> weights = training::sample_rows(sizes, 1, RandomKey(draw));
    ASSERT_EQ(weights[3], 1);
    // The chances add up to 1 + 0.5 + 38 * 0.05.
    ASSERT_THAT(40 - std::ranges::count(weights, 0.F), testing::AnyOf(3, 4));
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

TEST_F(Training, FastRoundsTheFrozenLayersToo) {
  ThreadPool pool(1);
  if (!make_cpu_backend(pool, {.precision = Precision::f32})->traits().int8_fast_matmuls)
    GTEST_SKIP() << "int8 gains nothing here";
  options.runtime.precision = Precision::f32;
  options.freeze_layers = static_cast<int>(model::open_source(options.model, "", nullptr).config.layers);
  options.max_steps = 1;
  const double exact = train(options).loss;
  options.fast = true;
  const double rounded = train(options).loss;
  EXPECT_NE(rounded, exact);
  EXPECT_NEAR(rounded, exact, 0.01);
}

// The recalled pass must give the picked rows' own gradient: same dropout, same activations.
TEST_F(Training, ABackwardPassOverPickedRowsEqualsTheirOwnPass) {
  ThreadPool pool(2);
  const auto backend = make_cpu_backend(pool, {});
  const model::Source source = model::open_source(options.model, "", nullptr);
  const std::vector<std::int32_t> every_id = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  const infer::TokenRows rows(std::vector<Text>{{"a b good"}, {"c bad"}, {"d"}, {"e e a b bad"}}, source,
                              source.fit(0, {}), pool);
  for (const Head head : {Head::standard, Head::mean_max, Head::cls}) {
    const bool adapted = head == Head::cls;
    model::Network network(*source.family, source.config, head, 2);
    if (adapted) add_adapters(network, {.rank = 2, .alpha = 4, .targets = {"all"}});
    const model::Trainable trainable{.lowest_level = head == Head::mean_max ? 2 : 0,
                                     .used_ids = every_id,
                                     .adapters_only = adapted,
                                     .packs_back = adapted};
    bind_weights(network, source.checkpoint, /*new_head=*/true);
    load_weights(network, source.checkpoint, *backend, &trainable);
    for (const model::TensorEntry& entry : network.tensors().entries()) {
      if (entry.role == model::Role::adapter_up)
        std::fill_n(entry.parameter.value.floats(), entry.size(), 0.1F);
    }
    Tape tape(*backend);
    PackedBatch batch;
    const auto forward = [&](const std::vector<Index>& chosen) {
      batch.clear();
      for (const Index row : chosen) rows.add_to(batch, row, RandomKey(row));
      tape.begin(/*training=*/true);
      return network.logits(tape, batch);
    };
    const auto gradients = [&](const Tensor& logits) {
      Buffer ones = tape.like(logits.value);
      std::fill_n(ones.floats(), ones.size(), 1.F);
      tape.backward(logits, std::move(ones), /*accumulate=*/false);
      std::vector<float> all;
      for (const model::TensorEntry& entry : network.tensors().entries()) {
        const Matrix& gradient = entry.parameter.gradient;
        if (gradient) all.insert(all.end(), gradient.floats(), gradient.floats(gradient.rows));
      }
      return all;
    };
    const std::vector<Index> picked = {1, 3};
    const std::vector<float> expected = gradients(forward(picked));
    tape.replay().start_keeping();
    forward({0, 1, 2, 3});
    tape.replay().start_recalling(batch.tokens(), picked);
    EXPECT_TRUE(gradients(forward(picked)) == expected);
    EXPECT_THAT(expected, testing::Contains(testing::Gt(0.01)));
  }
}

}  // namespace
}  // namespace tamis::test
