// What the names of a folder's files say of its layout and its weights.
#include "formats/layout.hpp"

#include <gmock/gmock.h>

#include <vector>

#include "support/scratch.hpp"
#include "tamis/error.hpp"

namespace tamis::formats {
namespace {

struct Folder : test::Scratch {
  explicit Folder(const std::vector<std::string>& names) {
    for (const std::string& name : names) write(name, "{}");
  }
};

TEST(Layouts, FollowFromTheNamesOfTheFiles) {
  struct Case {
    std::vector<std::string> files;  // the weights to read come first
    Layout layout;
    Format format;
  };
  for (const auto& [files, layout, format] : std::vector<Case>{
           {{"model.safetensors", "config.json", "pytorch_model.bin", "model.pt", "a.index", "dict.txt"},
            Layout::transformers,
            Format::safetensors},
           {{"model.safetensors.index.json", "config.json"}, Layout::transformers, Format::safetensors},
           {{"tamis-int8.safetensors", "config.json"}, Layout::transformers, Format::int8},
           {{"pytorch_model.bin.index.json", "config.json"}, Layout::transformers, Format::torch},
           {{"pytorch_model.bin", "bert_config.json"}, Layout::google, Format::torch},
           {{"a.ckpt.index", "config.json", "b.pt"}, Layout::google, Format::tensorflow},
           {{"a.index", "bert_config.json", "dict.txt"}, Layout::keras_roberta, Format::tensorflow},
           {{"a.index", "bert_config.json", "dict.txt", "tokenizer.json"},
            Layout::google,
            Format::tensorflow},
           {{"model.pt", "other.pt", "input0/dict.txt", "tokenizer.json"}, Layout::fairseq, Format::torch}}) {
    SCOPED_TRACE(testing::PrintToString(files));
    const Folder folder(files);
    EXPECT_EQ(layout_of(folder.path()), layout);
    EXPECT_EQ(weights_in(folder.path()).filename(), files.front());
    EXPECT_EQ(format_of(files.front()), format);
  }
}

TEST(Layouts, AFolderWithOtherWeightsOrNoneOrSeveralIsRefusedByName) {
  const auto expect_refusal = [](const std::vector<std::string>& files, const char* words) {
    EXPECT_THAT([&] { weights_in(Folder(files).path()); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(words)));
  };
  expect_refusal({"model.safetensors"}, "config.json");
  expect_refusal({"config.json"}, "holds no model.safetensors");
  expect_refusal({"config.json", "tf_model.h5"}, "the weights are in tf_model.h5");
  expect_refusal({"a.pt", "b.pt"}, "several checkpoints");
}

}  // namespace
}  // namespace tamis::formats
