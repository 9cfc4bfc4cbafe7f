// The public interface on the simulated GPU, beside the processor.
#include <dlfcn.h>

#include <cstdlib>

#include "backend/simulated/gpu.hpp"
#include "train/training_fixture.hpp"

namespace tamis::test {
namespace {

using testing::FloatNear;
using testing::Pointwise;

// Sets an environment variable for as long as it lives.
class Setting {
 public:
  Setting(const char* name, const char* value) : name_(name) { setenv(name, value, 1); }
  Setting(const Setting&) = delete;
  ~Setting() { unsetenv(name_); }

 private:
  const char* name_;
};

class OnGpu : public Training {
 public:
  OnGpu() {
    options.epochs = 1;
    options.valid = write_tiny_rows(scratch, 6, 1);
    options.learning_rate = 0.005;
    options.runtime.precision = Precision::f32;
  }

  void train_on(Device device, const char* folder) {
    options.runtime.device = device;
    options.out = scratch.path() / folder;
    train(options);
  }

  Model load(Device device, Precision precision = Precision::f32) const {
    return Model::load(options.out.string(), {.runtime = {precision, device, 1}});
  }

  std::vector<float> logits(Device device = Device::cpu, Precision precision = Precision::f32) const {
    std::vector<float> all;
    for (const Prediction& one : load(device, precision).predict(texts))
      all.insert(all.end(), one.logits.begin(), one.logits.end());
    return all;
  }

  void expect_to_train_as_the_processor(float tolerance = 1e-4F) {
    const Precision precision = std::exchange(options.runtime.precision, Precision::f32);
    train_on(Device::cpu, "cpu");
    const std::vector<float> expected = logits();
    options.runtime.precision = precision;
    train_on(Device::cuda, "GPU");
    EXPECT_THAT(logits(), Pointwise(FloatNear(tolerance), expected));
  }

  static simulated::Counts counts() {
    void* module = dlopen(TAMIS_SIMULATED_MODULE, RTLD_NOW);
    return *reinterpret_cast<decltype(&tamis_simulated_counts)>(dlsym(module, "tamis_simulated_counts"))();
  }

  Setting module{"TAMIS_CUDA_MODULE", TAMIS_SIMULATED_MODULE};
  // The second has a word that training never meets.
  const std::vector<Text> texts = {{"a b good"}, {"unused c d e a bad"}, {"e"}};
};

TEST_F(OnGpu, FitsAHeadAndAbstainsAsTheProcessorDoes) {
  options.head = Head::mean_norm;
  options.data = {write_tiny_rows(scratch, 8)};
  // A fit stops when a step gains next to nothing, and rounding may make that a step sooner.
  expect_to_train_as_the_processor(0.05F);
  calibrate({.model = options.out.string(),
             .valid = write_tiny_rows(scratch, 12, 1),
             .out = options.out,
             .accuracy = 0.1});
  const auto novelty = [&](Device device) { return load(device).predict(texts)[1].novelty; };
  EXPECT_NEAR(novelty(Device::cuda), novelty(Device::cpu), 1e-4);
}

TEST_F(OnGpu, TrainsWithDropoutAndDecayAsTheProcessorDoes) {
  options.weight_decay = 5;
  expect_to_train_as_the_processor();
  EXPECT_EQ(counts().bytes_in_use, 0);
}

TEST_F(OnGpu, AccumulatesPassesUnderAPooledHeadOverFrozenLayers) {
  options.head = Head::mean_max;
  options.freeze_layers = 1;
  options.token_budget = 40;
  expect_to_train_as_the_processor();
}

// int8 weights are fitted on the processor alone, so the GPU's cascade holds the student as it was trained.
TEST_F(OnGpu, DistilsAsTheProcessorDoesIntoACascadeInFloat) {
  train_on(Device::cpu, "teacher");
  DistillOptions lesson{.teacher = options.out, .training = options, .layers = 1, .match_hidden = 1};
  lesson.training.model.clear();
  lesson.training.out = options.out = scratch.path() / "student";
  distill(lesson);
  const std::vector<float> expected = logits();
  lesson.training.runtime.device = Device::cuda;
  lesson.training.out = options.out = scratch.path() / "cascade";
  lesson.cascade = true;
  lesson.budget = 100;
  distill(lesson);
  EXPECT_THAT(logits(Device::cuda), Pointwise(FloatNear(1e-4F), expected));
}

// Steps that read stale bf16 copies would end far from the processor.
TEST_F(OnGpu, TrainsInBf16) {
  options.runtime.precision = Precision::automatic;
  options.schedule = Schedule::constant;
  options.valid_fraction = 0;
  options.valid.clear();
  expect_to_train_as_the_processor(0.05F);
}

TEST_F(OnGpu, BatchesOfManyLengthsShareAFewGraphs) {
  options.model = write_tiny_model(scratch, /*layers=*/1);
  options.batch_size = 3;
  options.max_steps = 10;
  const simulated::Counts before = counts();
  train_on(Device::cuda, "GPU");
  // One graph each way, from the second step that is alike. The first forward pass also clears the moments,
  // and the second comes before any decay.
  EXPECT_EQ(counts().graphs_made - before.graphs_made, 2);
  EXPECT_EQ(counts().graph_launches - before.graph_launches, 7 + 9);
}

TEST_F(OnGpu, ResumesBitForBitAndSkipsRowsWithFast) {
  options.runtime.precision = Precision::bf16;
  options.fast = true;
  train_on(Device::cuda, "unbroken");
  const std::string expected = weights();
  options.out = scratch.path() / "broken";
  interrupt(3);
  options.resume = true;
  train(options);
  EXPECT_TRUE(weights() == expected);
}

TEST_F(OnGpu, AStateMovesToTheGpuAndBack) {
  train_on(Device::cpu, "unbroken");
  const std::vector<float> expected = logits();
  options.out = scratch.path() / "moved";
  interrupt(2);
  options.resume = true;
  options.runtime.device = Device::cuda;
  interrupt(3);
  train_on(Device::cpu, "moved");
  EXPECT_THAT(logits(), Pointwise(FloatNear(1e-4F), expected));
}

// The GPU is filled after the first step, and validation then asks for more than training had.
TEST_F(OnGpu, RunningOutOfMemoryLosesNoSavedState) {
  struct Filler : Observer {
    void on_step(const TrainProgress& /*progress*/) override { setenv("TAMIS_SIMULATED_MB", "0", 1); }
  } filler;
  options.valid = write_tiny_rows(scratch, 1500, 1);
  options.save_every = 1;
  train_on(Device::cpu, "unbroken");
  const std::vector<float> expected = logits();
  options.observer = &filler;
  {
    const Setting room("TAMIS_SIMULATED_MB", "100");
    EXPECT_THAT([&] { train_on(Device::cuda, "full"); },
                testing::ThrowsMessage<Error>(HasSubstr("out of GPU memory")));
  }
  EXPECT_EQ(counts().bytes_in_use, 0);
  ASSERT_TRUE(fs::exists(options.out / "tamis-state.safetensors"));
  options.observer = nullptr;
  options.resume = true;
  train_on(Device::cpu, "full");
  EXPECT_THAT(logits(), Pointwise(FloatNear(1e-4F), expected));
}

TEST_F(OnGpu, PredictsEmbedsAttendsAndExplainsAsTheProcessorDoes) {
  train_on(Device::cpu, "cpu");
  EXPECT_THAT(logits(Device::cuda), Pointwise(FloatNear(1e-5F), logits()));
  EXPECT_THAT(logits(Device::cuda, Precision::bf16), Pointwise(FloatNear(0.05F), logits()));
  const Model cpu = load(Device::cpu);
  const Model gpu = load(Device::cuda);
  for (const Pooling pooling : {Pooling::none, Pooling::cls, Pooling::mean})
    EXPECT_THAT(gpu.embed(texts, pooling)[2].values,
                Pointwise(FloatNear(1e-5F), cpu.embed(texts, pooling)[2].values));
  EXPECT_THAT(gpu.attention(texts[1]).weights, Pointwise(FloatNear(1e-5F), cpu.attention(texts[1]).weights));
  const auto explained = [&](const Model& model) {
    return model.explain({&texts[1], 1}, {.steps = 4, .logits = true})[0].token_attributions;
  };
  EXPECT_THAT(explained(gpu), Pointwise(FloatNear(1e-5F), explained(cpu)));
  EXPECT_THAT(explained(load(Device::cuda, Precision::bf16)), Pointwise(FloatNear(0.05F), explained(cpu)));
}

}  // namespace
}  // namespace tamis::test
