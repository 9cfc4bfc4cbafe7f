// What PyTorch cannot check: gradients with our own dropout on, and what a step costs in memory.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "backend/cpu/cpu_backend.hpp"
#include "model/weights.hpp"
#include "support/tiny_model.hpp"
#include "train/gradients.hpp"
#include "train/job.hpp"

namespace tamis::test {
namespace {

struct Rig {
  Rig(Head head, Index token_budget, double match_hidden = 0)
      : options{.model = write_tiny_model(scratch),
                .data = {write_tiny_rows(scratch, 7)},
                .valid_fraction = 0,
                .head = head},
        job(training::prepare_job(options, silent, *backend, pool)),
        network(*job.base.family, job.base.config, head, job.settings.outputs()),
        teacher{.match_hidden = match_hidden, .channels = 3},
        computer(network, tape, job.train, training::Loss(Task::single_label, {1, 2}), token_budget,
                 &teacher) {
    if (match_hidden > 0) network.add_projection(teacher.channels);
    for (Index i = 0; i < std::ssize(job.train.tokens) * teacher.channels; ++i)
      teacher.outputs->push_back(static_cast<float>(RandomKey(i).normal()));
    const std::vector<std::int32_t> ids = {2, 3, 5, 6, 7, 8, 9, 10, 11};
    const model::Trainable trainable{.used_ids = ids};
    bind_weights(network, job.base.checkpoint, /*new_head=*/true);
    load_weights(network, job.base.checkpoint, *backend, &trainable);
  }

  double loss(std::uint64_t step = 0) { return computer.compute(rows, RandomKey(step)).loss; }

  std::vector<float> gradients() const {
    std::vector<float> all;
    for (const model::TensorEntry& entry : network.tensors().entries()) {
      const Matrix& gradient = entry.parameter.gradient;
      if (gradient) all.insert(all.end(), gradient.floats(), gradient.floats(gradient.rows));
    }
    return all;
  }

  Scratch scratch;
  Observer silent;
  ThreadPool pool{1};
  std::unique_ptr<Backend> backend = make_cpu_backend(pool, {Precision::f32});
  Tape tape{*backend};
  TrainOptions options;
  training::Job job;
  model::Network network;
  training::Teacher teacher;
  training::GradientComputer computer;
  std::vector<std::size_t> rows = {0, 1, 2, 3, 4, 5, 6};
};

TEST(Gradients, WithDropoutOnTheyMatchFiniteDifferences) {
  for (const auto& [head, match_hidden] :
       {std::pair(Head::standard, 0.0), {Head::mean, 0}, {Head::standard, 0.5}}) {
    Rig rig(head, 1000, match_hidden);
    ASSERT_NE(rig.loss(0), rig.loss(1)) << "dropout is not on";
    for (const model::TensorEntry& entry : rig.network.tensors().entries()) {
      const Parameter& parameter = entry.parameter;
      if (!parameter.trainable()) continue;
      rig.loss();
      // Along the gradient, the loss's slope is the gradient's norm.
      const std::vector<float> direction(parameter.gradient.floats(),
                                         parameter.gradient.floats(parameter.gradient.rows));
      const double norm = std::sqrt(rig.backend->squared_norm(parameter.gradient));
      const auto loss_after_moving = [&](double distance) {
        for (std::size_t i = 0; i < direction.size(); ++i)
          parameter.value.floats()[i] += static_cast<float>(distance * direction[i] / norm);
        return rig.loss();
      };
      constexpr double kStep = 4e-3;
      const double above = loss_after_moving(kStep);
      const double below = loss_after_moving(-2 * kStep);
      // The loss is an f32's worth of accurate, and the difference is second-order in the step.
      EXPECT_NEAR((above - below) / (2 * kStep), norm, 5e-5 + 1e-3 * norm) << entry.names[0];
      loss_after_moving(kStep);
    }
  }
}

TEST(Gradients, DoNotDependOnHowTheBatchIsCutIntoPasses) {
  Rig whole(Head::mean_max, 1000);
  const double loss = whole.loss();
  const std::vector<float> expected = whole.gradients();
  for (const Index budget : {1, 30}) {
    Rig cut(Head::mean_max, budget);
    EXPECT_NEAR(cut.loss(), loss, 1e-6);
    const std::vector<float> actual = cut.gradients();
    for (std::size_t i = 0; i < expected.size(); ++i) ASSERT_NEAR(actual[i], expected[i], 1e-6) << i;
  }
}

TEST(Gradients, MatchedHiddenStatesAddToTheLossInAnyNumberOfPasses) {
  Rig whole(Head::standard, 1000, 0.5);
  Rig cut(Head::standard, 30, 0.5);
  const double loss = whole.loss();
  EXPECT_GT(loss, Rig(Head::standard, 1000).loss() + 0.1);
  EXPECT_NEAR(cut.loss(), loss, 1e-6);
  const std::vector<float> expected = whole.gradients();
  const std::vector<float> actual = cut.gradients();
  for (std::size_t i = 0; i < expected.size(); ++i) ASSERT_NEAR(actual[i], expected[i], 1e-6) << i;
}

TEST(Gradients, LaterStepsUseTheFirstOnesMemory) {
  Rig rig(Head::standard, 30);
  rig.loss();
  const std::size_t reserved = rig.tape.arena().reserved_bytes();
  const std::byte* first_free = rig.tape.arena().allocate(DType::f32, 1, 1).data;
  for (int step = 0; step < 100; ++step) rig.loss(step);
  EXPECT_EQ(rig.tape.arena().reserved_bytes(), reserved);
  EXPECT_EQ(rig.tape.arena().allocate(DType::f32, 1, 1).data, first_free);
}

}  // namespace
}  // namespace tamis::test
