// Faults planted between writing a conversion and reading it back.
#include "convert/convert.hpp"

#include <gmock/gmock.h>

#include "backend/cpu/cpu_backend.hpp"
#include "convert/answers.hpp"
#include "convert/writers.hpp"
#include "formats/tf_bundle.hpp"
#include "support/tiny_model.hpp"

namespace tamis::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Converting : public testing::Test {
 public:
  ConvertResult run(const std::function<void(const fs::path&)>& plant) {
    return conversion::run_convert(options, *backend, pool, plant);
  }

  void expect_failure(const std::function<void(const fs::path&)>& plant, const std::string& message) {
    EXPECT_THAT([&] { run(plant); }, ThrowsMessage<Error>(HasSubstr(message)));
    EXPECT_EQ(std::distance(fs::directory_iterator(scratch.path()), {}), 1) << "only the source may be left";
  }

  Scratch scratch;
  ThreadPool pool{1};
  std::unique_ptr<Backend> backend = make_cpu_backend(pool, {Precision::f32});
  ConvertOptions options{.source = write_tiny_model(scratch, /*layers=*/12),
                         .target = scratch.path() / "target",
                         .format = ModelFormat::tf};
};

// Rewrites the checkpoint so that layer n holds what layer order[n] did.
void reorder_layers(const fs::path& folder, const std::vector<int>& order) {
  const formats::Checkpoint written =
      formats::open_bundle(folder / "bert_model.ckpt.index", [](const std::string&) { return true; });
  std::vector<formats::NamedTensor> tensors;
  for (const auto& [name, tensor] : written.tensors()) {
    std::string from = name;
    if (const std::size_t at = name.find("layer_"); at != std::string::npos)
      from.replace(at, name.find('/', at) - at,
                   fmt::format("layer_{}", order.at(std::stoi(name.substr(at + 6)))));
    const std::span<const std::byte> bytes = written.find(from)->bytes;
    tensors.push_back({name, tensor.shape, Matrix::over(bytes.data(), DType::f32, 1, std::ssize(bytes) / 4)});
  }
  formats::write_bundle(folder / "bert_model.ckpt", tensors);
}

TEST_F(Converting, LayersInTheOrderOfTheirNamesFailAndLeaveNothing) {
  expect_failure(
      [](const fs::path& folder) {
        reorder_layers(folder, {0, 10, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11});
      },
      "its answers differ");
  EXPECT_EQ(run([](const fs::path& folder) {
              reorder_layers(folder, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
            }).max_difference,
            0);
  EXPECT_TRUE(fs::exists(options.target / "bert_config.json"));
}

TEST_F(Converting, AnotherTokenizerFails) {
  options.format = ModelFormat::hf;
  const auto swap_words = [](const fs::path& folder) {
    fs::remove(folder / "tokenizer.json");
    fs::remove(folder / "tokenizer_config.json");
    write_file(folder / "vocab.txt",
               "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nbad\ngood\na\nb\nc\nd\ne\nunused\n");
  };
  expect_failure(swap_words, "the tokens of a text");
}

TEST_F(Converting, AWrongOperatorInTheGraphFails) {
  options.format = ModelFormat::onnx;
  const auto add_for_mul = [](const fs::path& file) {
    std::string bytes = read_file(file);
    write_file(file, bytes.replace(bytes.rfind("\x22\x03Mul") + 2, 3, "Add"));
  };
  expect_failure(add_for_mul, "its answers differ");
}

TEST_F(Converting, WeightsTooLargeForOneOnnxFileGoBesideIt) {
  options.format = ModelFormat::onnx;
  const infer::OpenedModel model(options.source, {});
  EXPECT_LT(run([&](const fs::path& file) {
              conversion::write_onnx(model, *backend, file, /*most_inline_bytes=*/100);
            }).max_difference,
            1e-4);
  EXPECT_GT(fs::file_size(scratch.path() / "target.data"), 12 * 4 * 16 * 16 * sizeof(float));
}

TEST(Difference, NaNIsInfinitelyFar) {
  const conversion::Answers right{.hidden = {1, 2, 3}};
  EXPECT_EQ(conversion::difference({.hidden = {NAN, 2, 3}}, right).largest, INFINITY);
  EXPECT_EQ(conversion::difference({.hidden = {1, 2}}, right).largest, INFINITY);
  EXPECT_EQ(conversion::difference({.hidden = {1, 2.5, 3}}, right).largest, 0.5);
}

}  // namespace
}  // namespace tamis::test
