// A family that the library has never seen is exported and quantized with no code for either.
#include <gmock/gmock.h>

#include "backend/cpu/cpu_backend.hpp"
#include "convert/answers.hpp"
#include "convert/writers.hpp"
#include "infer/quantization.hpp"
#include "model/int8_weights.hpp"
#include "model/weights.hpp"
#include "support/tiny_model.hpp"

namespace tamis::model {
extern const Family kPreNorm;
}

namespace tamis::test {
namespace {

class NewFamily : public testing::Test {
 public:
  // With the tiny BERT's sizes and tokenizer, and random weights unless `file` exists.
  infer::OpenedModel open(const fs::path& file, std::optional<Head> head) const {
    model::Source source = model::open_source(folder, "", nullptr);
    source.family = &model::kPreNorm;
    source.settings.head = head;
    source.settings.labels = {"a", "b", "c"};
    if (!fs::exists(file)) write_random_weights({*source.family, source.config, head, 3}, file);
    source.checkpoint = formats::Checkpoint::open(file);
    return {std::move(source), {}};
  }

  Scratch scratch;
  fs::path folder = write_tiny_model(scratch);
  ThreadPool pool{1};
  std::unique_ptr<Backend> backend = make_cpu_backend(pool, {Precision::f32});
  Tape tape{*backend};
  std::vector<Text> texts = {{"a b good"}, {"unused c d e a bad", "c"}, {"e"}};
};

TEST_F(NewFamily, GivesTheSameAnswersInOnnxUnderEachHead) {
  for (const std::optional<Head> head : {std::optional<Head>(), {Head::standard}, {Head::mean_max}}) {
    const Scratch out;
    infer::OpenedModel model = open(out.path() / "weights", head);
    conversion::write_onnx(model, *backend, out.path() / "onnx");
    const conversion::Answers expected = conversion::answers_of(model, texts, tape, pool);
    const conversion::Answers actual =
        conversion::answers_of_onnx(out.path() / "onnx", model, texts, *backend);
    EXPECT_EQ(actual.logits.size(), head ? 9 : 0);
    EXPECT_LT(conversion::difference(actual, expected).largest, 1e-5);
  }
}

TEST_F(NewFamily, IsQuantizedSavedAndDequantizedThoughItHasNoBiases) {
  infer::OpenedModel model = open(scratch.path() / "weights", Head::mean);
  const auto logits = [&](const infer::OpenedModel& of) {
    return of.logits(tape, of.tokenize(texts, pool), nullptr);
  };
  model.load(*backend);
  const std::vector<float> exact = logits(model).to_vector();
  infer::quantize_unmeasured(model, tape, pool);
  model::save_int8_weights(model.network, scratch.path() / formats::kInt8WeightsFile);
  infer::OpenedModel saved = open(scratch.path() / formats::kInt8WeightsFile, Head::mean);
  saved.load(*backend);
  EXPECT_EQ(logits(saved), logits(model));
  EXPECT_NE(logits(saved), exact);
  EXPECT_THAT(logits(saved), testing::Pointwise(testing::FloatNear(0.05F), exact));

  model::keep_float_weights(saved.network);
  for (const model::DenseEntries& layer : saved.network.tensors().dense_layers())
    layer.weight->parameter.int8 = {};
  EXPECT_THAT(logits(saved), testing::Pointwise(testing::FloatNear(0.05F), exact));
}

}  // namespace
}  // namespace tamis::test
