// Quantizing and distilling through the public interface.
#include "compress/transfer_text.hpp"
#include "train/loss.hpp"
#include "train/training_fixture.hpp"

namespace tamis::test {
namespace {

class Compressing : public Training {
 public:
  Compressing() {
    options.epochs = 12;
    options.runtime.precision = Precision::f32;
    train(options);
  }

  std::vector<Text> texts = {{"a b good"}, {"c bad"}, {""}};
  QuantizeOptions to_int8{.model = options.out, .valid = options.valid, .out = scratch.path() / "int8"};
};

TEST_F(Compressing, TheSavedInt8ModelScoresAsReportedOnEveryBackEnd) {
  to_int8.test = write_tiny_rows(scratch, 20, 2);
  const QuantizeResult result = quantize(to_int8);
  EXPECT_EQ(result.dense_layers, 9);
  EXPECT_EQ(result.held_out.agreement, 1);
  const Model model = Model::load(to_int8.out);
  EXPECT_EQ(model.info().int8_layers, 9);
  EXPECT_EQ(model.evaluate(options.valid).metrics.find("loss"),
            result.tuning.compressed.evaluation.metrics.find("loss"));

  const std::vector<float> logits = model.predict(texts)[0].logits;
  EXPECT_EQ(model.predict(std::span(texts).first(1))[0].logits, logits) << "the batch must not matter";
  for (const Model& other :
       {Model::load(to_int8.out, {.runtime = {.device = Device::reference}}), Model::load(options.out),
        Model::load(options.out, {.runtime = {.precision = Precision::int8}})}) {
    EXPECT_THAT(other.predict(texts)[0].logits, testing::Pointwise(testing::FloatNear(0.05), logits));
  }
}

TEST_F(Compressing, AnInt8ModelNeverTakesThePlaceOfAFloatOne) {
  quantize(to_int8);
  EXPECT_THAT(refusal([&] { Model::load(to_int8.out, {.runtime = {.precision = Precision::f32}}); }),
              HasSubstr("an int8 model cannot be run with --precision f32"));
  options.model = to_int8.out;
  EXPECT_THAT(refusal([&] { train(options); }), HasSubstr("an int8 model cannot be trained"));
  to_int8.out = options.out;
  EXPECT_THAT(refusal([&] { quantize(to_int8); }), HasSubstr("holds a float model"));
}

TEST_F(Compressing, AStudentLearnsFromTextAlone) {
  DistillOptions lesson{.teacher = options.out, .training = options, .layers = 1};
  lesson.training.model.clear();
  lesson.training.out = scratch.path() / "student";
  lesson.training.data = {
      scratch.write("texts.txt", "a good\nb bad\nc d good\ne a bad\nb b e good\nd c bad\n")};
  lesson.training.epochs = 40;
  const DistillResult result = distill(lesson);
  EXPECT_EQ(result.validation.agreement, 1);
  EXPECT_LT(result.student_parameters, result.teacher_parameters);
  const ModelInfo student = describe_model(lesson.training.out);
  EXPECT_EQ(student.layers, 1);
  EXPECT_THAT(student.labels, testing::ElementsAre("no", "yes"));
}

TEST(TransferText, RecombinesAndMasksWholeWordsAndRepeats) {
  const Scratch scratch;
  const text::Tokenizer tokenizer = text::Tokenizer::load(write_tiny_model(scratch));
  const auto make = [&](const std::vector<Text>& rows, std::size_t count, std::uint64_t seed = 0) {
    const data::Texts texts = compress::make_transfer_text(rows, count, RandomKey(seed), tokenizer);
    return std::vector<Text>(texts.begin(), texts.end());
  };
  const std::vector<Text> rows = {{"aa aa aa aa"}, {"bb bb bb bb"}, {""}};
  const std::vector<Text> made = make(rows, 200);
  EXPECT_EQ(make(rows, 50), std::vector(made.begin(), made.begin() + 50));
  EXPECT_NE(make(rows, 200, 1), made);
  std::string all;
  for (const Text& text : made) {
    EXPECT_THAT(text.first, testing::MatchesRegex(R"(((aa|bb|\[MASK\])( (aa|bb|\[MASK\])){0,7})?)"));
    all += text.first + '\n';
  }
  EXPECT_THAT(all, testing::AllOf(HasSubstr("[MASK]"), HasSubstr("aa aa aa bb bb bb")));

  all.clear();
  for (const Text& text : make({{"很好很好"}, {"太慢太慢"}}, 200)) {
    EXPECT_THAT(text.first, testing::MatchesRegex(R"((很|好|太|慢| |\[MASK\])+)"));
    all += text.first + '\n';
  }
  EXPECT_THAT(all, HasSubstr("很太"));

  const std::vector<Text> pairs = {{"aa aa", "bb bb"}, {"cc cc", "dd dd"}};
  for (const Text& text : make(pairs, 50)) {
    const auto shares_a_side = [&](const Text& row) {
      return row.first == text.first || row.second == text.second;
    };
    EXPECT_TRUE(text.second && std::ranges::any_of(pairs, shares_a_side));
  }
}

// T^2 * cross-entropy(softmax(logits / T), targets), and T * (softmax(logits / T) - targets).
TEST(DistillationLoss, SoftensTheLogitsAndKeepsTheGradientsSize) {
  const training::Loss loss(Task::single_label, {}, 2);
  std::vector<float> gradient(2);
  const double value = loss.value(std::vector{0.F, 2 * std::log(3.F)}, std::vector{0.5F, 0.5F}, gradient);
  EXPECT_NEAR(value, -2 * std::log(0.25 * 0.75), 1e-6);
  EXPECT_THAT(gradient, testing::Pointwise(testing::FloatNear(1e-6), {-0.5F, 0.5F}));
}

}  // namespace
}  // namespace tamis::test
