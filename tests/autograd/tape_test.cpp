// Shared and unused parameters, adapters, absent biases and pre-norm, on each back end.
#include <gmock/gmock.h>

#include <cstdlib>

#include "autograd/bench.hpp"
#include "backend/cpu/cpu_backend.hpp"
#include "backend/cuda/module.hpp"
#include "backend/reference/reference_backend.hpp"

namespace tamis::test {
namespace {

using nn::Activation;
using testing::Each;
constexpr Index kWidth = Bench::kWidth;

class Autograd : public testing::TestWithParam<std::string> {
 public:
  void SetUp() override {
    if (GetParam() == "reference") backend = make_reference_backend();
    if (GetParam() == "cpu") backend = make_cpu_backend(pool, {Precision::f32});
#ifdef TAMIS_SIMULATED_MODULE
    if (!backend) {
      setenv("TAMIS_CUDA_MODULE", TAMIS_SIMULATED_MODULE, 1);
      backend = cuda::load_backend({.operand = GetParam() == "gpu" ? DType::f32 : DType::bf16});
    }
#endif
    if (!backend) GTEST_SKIP() << "the simulated GPU needs the CUDA toolkit";
  }

  // By norm. In f32 the error of the finite differences is the larger one.
  void expect_near(const Floats& actual, const Floats& expected, double in_f32) const {
    ASSERT_EQ(actual.size(), expected.size());
    double gaps = 0;
    double squares = 0;
    for (std::size_t i = 0; i < actual.size(); ++i) {
      gaps += std::pow(actual[i] - expected[i], 2);
      squares += std::pow(expected[i], 2);
    }
    EXPECT_LE(std::sqrt(gaps), (backend->operand_type() == DType::f32 ? in_f32 : 0.03) * std::sqrt(squares));
  }

  // Against central differences on the reference back end: of one pass, and then of two added up.
  void expect_right_gradients(const Bench::Pass& pass) const {
    constexpr float kStep = 1.F / 256;
    Bench plain(*reference);
    plain.loss(pass);
    std::map<std::string, Floats> slopes;
    for (const auto& [name, parameter] : plain.parameters) {
      for (Index i = 0; i < parameter.gradient.size(); ++i) {
        float& value = parameter.value.floats()[i];
        const float kept = std::exchange(value, value + kStep);
        const double above = plain.loss(pass);
        value = kept - kStep;
        slopes[name].push_back(static_cast<float>((above - plain.loss(pass)) / (2 * kStep)));
        value = kept;
      }
    }
    ASSERT_FALSE(slopes.empty());
    Bench bench(*backend);
    for (const bool accumulate : {false, true}) {
      bench.backward(pass, accumulate);
      for (auto& [name, expected] : slopes) {
        SCOPED_TRACE(name);
        expect_near(bench.read(bench(name)->gradient), expected, 1e-3);
        for (float& slope : expected) slope *= 2;
      }
    }
  }

  ThreadPool pool{2};
  std::unique_ptr<Backend> reference = make_reference_backend();
  std::unique_ptr<Backend> backend;
};

Tensor used_twice(Bench& b) {
  using By = nn::Lookup::By;
  const Norm norm{b("gain"), b("shift"), 1e-5F};
  Tensor hidden = nn::embed(b.tape, b.batch, {{b("words", kWidth), By::id}, {b("words"), By::position}});
  for (int turn = 0; turn < 2; ++turn) {
    const Tensor branch = nn::linear(b.tape, hidden, b.dense("dense"), Activation::gelu);
    hidden = nn::add_norm(b.tape, branch, b.dropout(), hidden, norm);
  }
  // Tied to the table, and to the weight above, each time with a bias of its own.
  hidden = nn::linear(b.tape, hidden, {b("dense"), b("another bias")});
  return nn::linear(b.tape, hidden, {b("words"), b("last bias")});
}

TEST_P(Autograd, AddsUpTheGradientsOfAParameterUsedTwice) { expect_right_gradients(used_twice); }

TEST_P(Autograd, TellsTheWatcherOfEachGradientOnceWhenItIsComplete) {
  Bench bench(*backend);
  std::vector<std::pair<const Parameter*, Floats>> told;
  bench.tape.gradient_watcher = [&](const Parameter& one) {
    told.emplace_back(&one, bench.read(one.gradient));
  };
  bench.backward(used_twice);
  std::vector<const Parameter*> order;
  for (const auto& [parameter, gradient] : told) {
    order.push_back(parameter);
    EXPECT_EQ(gradient, bench.read(parameter->gradient));
  }
  EXPECT_THAT(order,
              testing::ElementsAre(bench("last bias"), bench("another bias"), bench("gain"), bench("shift"),
                                   bench("dense"), bench("dense bias"), bench("words")));
}

TEST_P(Autograd, LeavesNoStaleGradientInAParameterThatGetsNone) {
  const auto both = [](Bench& b) {
    return nn::linear(b.tape, nn::linear(b.tape, b.words(), b.dense("dead end")), b.dense("unused"));
  };
  const auto neither = [](Bench& b) {
    b.tape.expect(*b("unused"));
    Tensor words = b.words();
    nn::linear(b.tape, words, b.dense("dead end"));
    return words;
  };
  Bench bench(*backend);
  bench.backward(both);
  const Floats earlier = bench.read(bench("unused")->gradient);
  ASSERT_THAT(earlier, Each(testing::Ne(0)));
  bench.backward(neither, /*accumulate=*/true);
  EXPECT_EQ(bench.read(bench("unused")->gradient), earlier);
  int told = 0;
  bench.tape.gradient_watcher = [&](const Parameter& /*parameter*/) { ++told; };
  bench.backward(neither);
  EXPECT_EQ(told, 4);
  for (const char* name : {"dead end", "dead end bias", "unused"})
    EXPECT_THAT(bench.read(bench(name)->gradient), Each(0)) << name;
}

TEST_P(Autograd, TrainsABiasBesideAFrozenWeightAndTheReverse) {
  expect_right_gradients([](Bench& b) {
    Tensor hidden = nn::embed(b.tape, b.batch, {{b("frozen words", kWidth), nn::Lookup::By::id}});
    hidden = nn::linear(b.tape, hidden, {b("frozen weight", kWidth), b("bias")}, Activation::tanh);
    hidden = nn::layer_norm(b.tape, hidden, {b("frozen gain"), b("shift"), 1e-5F});
    hidden = nn::linear(b.tape, hidden, {b("weight", kWidth), b("frozen bias")});
    return nn::layer_norm(b.tape, hidden, {b("gain"), b("frozen shift"), 1e-5F});
  });
}

constexpr Index kRank = 2;
constexpr float kScale = 1.5F;

Tensor adapted(Bench& b, Activation activation) {
  const Tensor input = nn::linear(b.tape, b.words(), b.dense("below"), Activation::tanh);
  const Dense dense = b.dense("frozen");
  Parameter& weight = *b("frozen");
  if (!weight.prepared) weight.prepared = b.packed(weight.value);
  weight.adapters = {{b("down", kRank), b("up", kRank), kScale}};
  return nn::linear(b.tape, nn::linear(b.tape, input, dense, activation), b.dense("above"));
}

TEST_P(Autograd, AnAdapterOnAFrozenPackedWeightActsAsIfMergedAndIsTrained) {
  for (const Activation activation : {Activation::none, Activation::gelu}) {
    const auto pass = [&](Bench& b) { return adapted(b, activation); };
    const Floats merged = Bench(*reference).forward([&](Bench& b) {
      const Dense dense = b.dense("frozen");
      for (Index i = 0; i < kWidth * kWidth; ++i) {
        for (Index k = 0; k < kRank; ++k) {
          dense.weight->value.floats()[i] +=
              kScale * b("up", kRank)->value.get(k, i / kWidth) * b("down", kRank)->value.get(k, i % kWidth);
        }
      }
      const Tensor input = nn::linear(b.tape, b.words(), b.dense("below"), Activation::tanh);
      return nn::linear(b.tape, nn::linear(b.tape, input, dense, activation), b.dense("above"));
    });
    expect_near(Bench(*backend).forward(pass), merged, 1e-5);
    expect_right_gradients(pass);
  }
}

Tensor pre_norm_block(Bench& b, const Parameter* bias) {
  const Tensor input = b.words();
  const Tensor normalized = nn::layer_norm(b.tape, input, {b("gain"), bias, 1e-5F});
  const Tensor branch = nn::linear(b.tape, normalized, {b("weight", kWidth), bias}, Activation::gelu);
  return nn::add(b.tape, branch, b.dropout(), input);
}

TEST_P(Autograd, AnAbsentBiasIsAZeroOne) {
  const auto pass = [](Bench& b) { return pre_norm_block(b, nullptr); };
  const Floats with_zeros = Bench(*reference).forward([](Bench& b) {
    b.backend.zero(b("zeros")->value);
    return pre_norm_block(b, b("zeros"));
  });
  expect_near(Bench(*backend).forward(pass), with_zeros, 1e-5);
  expect_right_gradients(pass);
}

TEST_P(Autograd, AddGivesTheSumThatAddNormHides) {
  const auto block = [](Bench& b, bool fused) {
    const Tensor input = b.words();
    const Tensor branch = nn::linear(b.tape, input, b.dense("dense"));
    const Norm norm{b("gain"), b("shift"), 1e-5F};
    if (fused) return nn::add_norm(b.tape, branch, b.dropout(), input, norm);
    return nn::layer_norm(b.tape, nn::add(b.tape, branch, b.dropout(), input), norm);
  };
  const auto apart = [&](Bench& b) { return block(b, /*fused=*/false); };
  expect_near(Bench(*backend).forward(apart),
              Bench(*reference).forward([&](Bench& b) { return block(b, /*fused=*/true); }), 1e-5);
  expect_right_gradients(apart);
}

Tensor gated_layer(Bench& b, const Tensor& input, const std::string& name) {
  const Sequences rows = b.batch.tokens();
  const Tensor projected = nn::linear(b.tape, input, {b(name + " projections", 3 * kWidth)});
  const Tensor context = nn::attention(b.tape, projected, {}, {rows, rows, 2, b.dropout()});
  const Tensor expanded = nn::linear(b.tape, context, {b("shared", 2 * kWidth)});
  return nn::add(b.tape, nn::gated_activation(b.tape, expanded, Activation::tanh), b.dropout(), input);
}

TEST_P(Autograd, ARecomputedPartGivesTheSameBitsAndCompletesEachGradientOnce) {
  const auto gradients = [&](int recomputed) {
    Bench bench(*backend);
    std::vector<Floats> told;
    bench.tape.gradient_watcher = [&](const Parameter& one) { told.push_back(bench.read(one.gradient)); };
    for (const bool accumulate : {false, true}) {
      bench.backward(
          [&](Bench& b) {
            Tensor hidden = b.words();
            for (int number = 0; number < 3; ++number) {
              const auto layer = [&b, number](const Tensor& input) {
                return gated_layer(b, input, std::to_string(number));
              };
              hidden = number < recomputed ? b.tape.recomputed(hidden, layer) : layer(hidden);
            }
            return hidden;
          },
          accumulate);
    }
    return told;
  };
  const std::vector<Floats> kept = gradients(0);
  ASSERT_EQ(kept.size(), 10);
  EXPECT_EQ(gradients(2), kept);
  EXPECT_EQ(gradients(3), kept);
}

TEST_P(Autograd, ARecomputedPartThatNoGradientReachesLeavesZeros) {
  Bench bench(*backend);
  bench.backward([](Bench& b) {
    Tensor words = b.words();
    b.tape.recomputed(words, [&b](const Tensor& input) { return gated_layer(b, input, "dead end"); });
    return words;
  });
  EXPECT_THAT(bench.read(bench("shared")->gradient), Each(0));
}

INSTANTIATE_TEST_SUITE_P(On, Autograd, testing::Values("reference", "cpu", "gpu", "gpu_in_bf16"),
                         [](const auto& named) { return named.param; });

}  // namespace
}  // namespace tamis::test
