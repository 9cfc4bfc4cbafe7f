// Training, resuming and predicting through the public interface.
#include <thread>

#include "train/training_fixture.hpp"

namespace tamis::test {
namespace {

TEST_F(Training, LearnsAndTheSavedModelScoresAsReported) {
  options.epochs = 12;
  options.eval_before = true;
  const TrainResult result = train(options);
  EXPECT_EQ(result.steps, 48);
  EXPECT_EQ(result.validation->metrics.find("accuracy"), 1);
  EXPECT_LT(*result.training->metrics.find("loss"), *result.training_before->metrics.find("loss"));
  const Model model = Model::load(options.out);
  EXPECT_NEAR(*model.evaluate(options.valid).metrics.find("loss"), *result.validation->metrics.find("loss"),
              1e-4);
  const std::vector<Text> texts = {{"a b good"}, {"c bad"}};
  const std::vector<Prediction> predictions = model.predict(texts);
  EXPECT_EQ(model.info().labels[predictions[0].labels[0]], "yes");
  EXPECT_EQ(model.info().labels[predictions[1].labels[0]], "no");
  EXPECT_TRUE(model.predict({}).empty());
}

TEST_F(Training, ARunThatIsNeverSavedWritesNoState) {
  options.save_every = TrainOptions::kNeverSave;
  interrupt(12);
  EXPECT_TRUE(fs::exists(options.out / "model.safetensors"));
  EXPECT_FALSE(fs::exists(options.out / "tamis-state.safetensors"));
}

TEST_F(Training, SeveralThreadsMayShareAModel) {
  const Model model = Model::load(options.model, {.runtime = {.threads = 2}});
  const std::vector<Text> texts(40, Text{"a b c good"});
  const std::vector<float> expected = model.embed(texts).back().values;
  const auto call = [&] {
    for (int turn = 0; turn < 5; ++turn) EXPECT_EQ(model.embed(texts).back().values, expected);
  };
  std::thread other(call);
  call();
  other.join();
}

TEST_F(Training, AnInterruptionAnywhereChangesNothing) {
  options.eval_before = true;
  const TrainResult unbroken = train(options);
  const std::string expected = weights();
  // While scoring the untrained model, between steps, and during a validation.
  for (const int polls : {2, 4, 7, 13, 22}) {
    options.out = scratch.path() / fmt::format("stopped-{}", polls);
    options.resume = true;
    interrupt(polls);
    const TrainResult resumed = train(options);
    EXPECT_TRUE(weights() == expected) << polls;
    EXPECT_EQ(resumed.tokens, unbroken.tokens);
    EXPECT_EQ(resumed.before->metrics.find("loss"), unbroken.before->metrics.find("loss"));
    EXPECT_FALSE(fs::exists(options.out / "tamis-state.safetensors"));
  }
}

TEST_F(Training, AnInterruptionOfTheFinalScoringKeepsTheFiguresFromBefore) {
  options.eval_before = options.resume = true;
  options.max_steps = 2;
  // Two scorings before, two steps and a validation come first.
  interrupt(6);
  ASSERT_TRUE(fs::exists(options.out / "model.safetensors"));
  const TrainResult resumed = train(options);
  EXPECT_EQ(resumed.steps, 2);
  EXPECT_TRUE(resumed.before && resumed.training_before);
}

TEST_F(Training, ARunThatEndsBeforeItsReportWritesItOnResuming) {
  options.resume = true;
  options.test = options.valid;
  options.max_steps = 2;
  // Two steps and a validation come before the test rows.
  interrupt(4);
  ASSERT_FALSE(fs::exists(options.out / "tamis-state.safetensors"));
  ASSERT_FALSE(fs::exists(options.out / "report.html"));
  EXPECT_EQ(train(options).steps, 0);
  EXPECT_THAT(read_file(options.out / "report.html"), HasSubstr(R"("last_step":2)"));
  EXPECT_THAT(read_file(options.out / "README.md"), HasSubstr("Results on 60 test rows"));
}

TEST_F(Training, AReportHoldsTheEvaluation) {
  train(options);
  const Model model = Model::load(options.out);
  const Report report = model.report(options.valid);
  EXPECT_EQ(report.evaluation.metrics.confusion, model.evaluate(options.valid).metrics.confusion);
  EXPECT_THAT(report.page, HasSubstr(R"("count":60)"));
}

TEST_F(Training, ARunThatDiesAtOnceResumesOverAnOlderModel) {
  struct Killer : Observer {
    void on_step(const TrainProgress& /*progress*/) override { throw std::logic_error("killed"); }
  } killer;
  train(options);
  options.learning_rate = 0.01;
  options.observer = &killer;
  EXPECT_THROW(train(options), std::logic_error);
  options.observer = nullptr;
  options.resume = true;
  EXPECT_EQ(train(options).steps, 16);
}

TEST_F(Training, TwoRunsCannotShareAFolder) {
  struct Rival : Observer {
    void on_validation(const Validation& /*validation*/) override {
      message = refusal([&] { train(options); });
    }
    TrainOptions options;
    std::string message;
  } rival;
  rival.options = options;
  options.observer = &rival;
  train(options);
  EXPECT_THAT(rival.message, HasSubstr("another run is writing there"));
}

TEST_F(Training, AnUnfinishedRunIsNeitherLostNorMixedWithAnother) {
  interrupt(3);
  EXPECT_THAT(refusal([&] { train(options); }), HasSubstr("--resume"));
  options.resume = true;
  const auto refusal_with = [&](const auto& change) {
    TrainOptions other = options;
    change(other);
    return refusal([&] { train(other); });
  };
  EXPECT_THAT(refusal_with([](TrainOptions& o) { o.learning_rate = 0.5; }),
              HasSubstr("--lr: it had 0.02, and this one has 0.5"));
  EXPECT_THAT(refusal_with([](TrainOptions& o) { o.max_length = 5; }), HasSubstr("--max-length"));
  EXPECT_THAT(refusal_with([](TrainOptions& o) { o.epochs = 5; }), HasSubstr("--epochs"));
  EXPECT_THAT(refusal_with([&](TrainOptions& o) { o.data = {write_tiny_rows(scratch, 32, 9)}; }),
              HasSubstr("--data"));
  EXPECT_EQ(train(options).steps, 16);
  EXPECT_EQ(train(options).steps, 0) << "a finished run has nothing to resume";
}

TEST_F(Training, KeepsTheUsersFilesAndRefusesTheirFolders) {
  const fs::path notes = scratch.write("out/notes/a.txt", "mine");
  EXPECT_THAT(refusal([&] { train(options); }), HasSubstr("did not make it"));
  scratch.write("out/tamis.json", R"({"my": "notes"})");
  EXPECT_THAT(refusal([&] { train(options); }), HasSubstr("did not write it"));
  fs::remove_all(options.out);
  train(options);
  scratch.write("out/notes/a.txt", "mine");
  train(options);
  EXPECT_EQ(read_file(notes), "mine");
}

TEST_F(Training, StopsEarlyAndKeepsTheBestModel) {
  options.learning_rate = 0;
  options.patience = 2;
  const TrainResult result = train(options);
  EXPECT_TRUE(result.stopped_early);
  EXPECT_EQ(result.steps, 12);
  EXPECT_EQ(result.best_step, 4);
}

TEST_F(Training, ADivergedRunLeavesNothing) {
  options.learning_rate = 1e30;
  options.save_every = 1;
  EXPECT_THAT([&] { train(options); }, testing::ThrowsMessage<Error>(HasSubstr("NaN")));
  EXPECT_FALSE(fs::exists(options.out));
}

TEST_F(Training, AnAuditCountsItsFoldsStepsAsOneRunAndSavesNothing) {
  struct Counter : Observer {
    void on_step(const TrainProgress& now) override { steps.emplace_back(now.step, now.steps); }
    std::vector<std::pair<std::int64_t, std::int64_t>> steps;
  } counter;
  options.observer = &counter;
  options.max_steps = 2;
  options.save_every = 1;
  audit({options, 2});
  EXPECT_EQ(counter.steps, (decltype(counter.steps){{1, 4}, {2, 4}, {3, 4}, {4, 4}}));
  EXPECT_FALSE(fs::exists(options.out));
  options.learning_rate = 1e30;
  EXPECT_THAT([&] { audit({options, 2}); }, testing::ThrowsMessage<Error>(HasSubstr("diverged in fold 1")));
}

}  // namespace
}  // namespace tamis::test
