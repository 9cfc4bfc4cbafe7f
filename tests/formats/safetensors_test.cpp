// The safetensors reader and writer: round trips, the bytes on disk, shards, and damaged files.
#include "formats/safetensors.hpp"

#include <gmock/gmock.h>

#include <cstring>

#include "base/random.hpp"
#include "support/scratch.hpp"

namespace tamis::formats {
namespace {

using test::refusal;
using test::Scratch;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string framed(const std::string& header, const std::string& data) {
  std::string length(8, '\0');
  const std::uint64_t size = header.size();
  std::memcpy(length.data(), &size, sizeof size);
  return length + header + data;
}

std::string one_tensor(const std::string& name, const std::string& data = "abcd") {
  return framed(R"({")" + name + R"(":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}})", data);
}

std::string bytes_of(const StoredTensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size()};
}

std::string refusal_of_file(const std::string& bytes) {
  const Scratch scratch;
  return refusal([&] { Checkpoint::open_file(scratch.write("w.safetensors", bytes)); });
}

TEST(Safetensors, RandomTensorsSurviveARoundTripInPiecesOfAnySize) {
  const Scratch scratch;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const RandomKey key(seed);
    std::vector<TensorSpec> specs;
    std::vector<std::string> contents;
    std::string data;
    for (std::uint64_t i = 0; i < key.below(6); ++i) {
      const RandomKey own = key.fork(i);
      TensorSpec& spec = specs.emplace_back();
      spec.name = "poids \"é\" " + std::to_string(9 - i);
      spec.dtype = static_cast<DType>(own.below(4));
      std::size_t size = size_of(spec.dtype);
      for (std::uint64_t axis = 0; axis < own.fork("rank").below(4); ++axis) {
        size *= spec.shape.emplace_back(own.fork(axis).below(5));
      }
      std::string& content = contents.emplace_back();
      while (content.size() < size) content += static_cast<char>(own.fork(content.size()).bits());
      data += content;
    }

    SafetensorsWriter writer(scratch.path() / kWeightsFile, specs);
    for (std::size_t at = 0; at < data.size(); at += seed + 1) {
      writer.write(std::as_bytes(std::span(std::string_view(data).substr(at, seed + 1))));
    }
    writer.commit();

    Checkpoint checkpoint = Checkpoint::open(scratch.path() / kWeightsFile);
    checkpoint.verify();
    ASSERT_EQ(checkpoint.tensors().size(), specs.size());
    EXPECT_EQ(checkpoint.metadata(), (Metadata{{"format", "pt"}}));
    for (std::size_t i = 0; i < specs.size(); ++i) {
      const StoredTensor* tensor = checkpoint.find(specs[i].name);
      ASSERT_NE(tensor, nullptr);
      EXPECT_EQ(tensor->dtype, specs[i].dtype);
      EXPECT_EQ(tensor->shape, specs[i].shape);
      EXPECT_EQ(bytes_of(*tensor), contents[i]);
    }
  }
}

TEST(Safetensors, WriterPadsItsHeaderWithSpacesToA64ByteBoundary) {
  const Scratch scratch;
  const std::vector<TensorSpec> specs = {{"w", DType::bf16, {1, 2}}};
  SafetensorsWriter writer(scratch.path() / "w", specs);
  writer.write(std::as_bytes(std::span(std::string_view("abcd"))));
  writer.commit();
  std::string header =
      R"({"__metadata__":{"format":"pt","tamis_crc32":"fb27e4b1"},)"  // by Python's zlib.crc32
      R"("w":{"data_offsets":[0,4],"dtype":"BF16","shape":[1,2]}})";
  header.resize(120, ' ');
  EXPECT_EQ(read_file(scratch.path() / "w"), framed(header, "abcd"));
}

TEST(StoredFile, WhatIsHeldOutlivesTheFileAndTheRestIsAnError) {
  const Scratch scratch;
  std::string contents(std::size_t{7} << 20U, 'a');
  for (std::size_t at = 0; at < contents.size(); at += 1000) contents[at] = static_cast<char>(at / 1000);
  const fs::path path = scratch.write("w", contents);
  StoredFile file(path);
  const Bytes middle = file.bytes().subspan(std::size_t{1} << 20U, std::size_t{4} << 20U);
  EXPECT_EQ(file.sum_from(5, /*and_hold=*/true, {&middle, 1}).text(), Crc().add(contents.substr(5)).text());
  std::vector<std::byte> copy(middle.size());
  file.read(middle, copy.data());
  EXPECT_TRUE(as_text(copy) == contents.substr(std::size_t{1} << 20U, middle.size()));

  fs::resize_file(path, 0);
  EXPECT_FALSE(file.is_held(middle));
  EXPECT_THROW(file.read(middle, copy.data()), Error);
  const Bytes end = file.bytes().last(std::size_t{2} << 20U);
  ASSERT_TRUE(file.is_held(end));
  EXPECT_TRUE(contents.ends_with(as_text(end)));
}

TEST(Safetensors, AWriterThatIsMisusedLeavesNoFile) {
  const Scratch scratch;
  const TensorSpec spec{"w", DType::f32, {1}};
  {
    SafetensorsWriter writer(scratch.path() / "w", std::vector{spec});
    EXPECT_THROW(writer.write(std::vector<std::byte>(5)), Error);
    EXPECT_THROW(writer.commit(), Error);
  }
  EXPECT_THROW(SafetensorsWriter(scratch.path() / "w", std::vector{spec, spec}), Error);
  EXPECT_TRUE(fs::is_empty(scratch.path()));
}

TEST(Safetensors, IntegerTensorsAreListedWithoutADtype) {
  const Scratch scratch;
  const auto file = framed(R"({"ids":{"dtype":"I64","shape":[1,1],"data_offsets":[0,8]}})", "12345678");
  const Checkpoint checkpoint = Checkpoint::open_file(scratch.write("w", file));
  ASSERT_NE(checkpoint.find("ids"), nullptr);
  EXPECT_EQ(checkpoint.find("ids")->dtype, std::nullopt);
  EXPECT_EQ(checkpoint.find("ids")->dtype_name, "I64");
  EXPECT_EQ(checkpoint.find("other"), nullptr);
}

TEST(Safetensors, EveryTruncationIsNamedAsOne) {
  const std::string whole = one_tensor("w");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(refusal_of_file(whole.substr(0, size)),
                AllOf(HasSubstr("w.safetensors"), HasSubstr("cut short")));
  }
}

TEST(Safetensors, InconsistentHeadersAreRefusedOnOneLine) {
  const auto tensor = [](const std::string& dtype, const std::string& shape, const std::string& offsets) {
    return R"({"dtype":")" + dtype + R"(","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}";
  };
  const std::string first = tensor("F32", "[1]", "[0,4]");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {tensor("F32", "[3]", "[0,8]"), "do not fit"},
      {tensor("F32", "[4611686018427387906,1]", "[0,8]"), "do not fit"},  // wraps round to 8 bytes
      {tensor("F32", "[-2]", "[0,8]"), "list of sizes"},
      {tensor("F32", "[2.0]", "[0,8]"), "list of sizes"},
      {tensor("F32", "[2]", "[8,0]"), "a start and an end"},
      {tensor("F32", "[2]", "[0]"), "a start and an end"},
      {tensor("F\\n", "[2]", "[0,8]"), "unknown dtype"},
      {tensor("F32", "[1]", "[4,8]"), "belong to no tensor"},
      {first, "4 bytes follow"},
      {first + R"(,"x":)" + tensor("F32", "[2]", "[0,8]"), "overlaps"},
      {"7", "expected a JSON object"},
      {"{", "not valid JSON"},
  };
  for (const auto& [entry, cause] : cases) {
    EXPECT_THAT(refusal_of_file(framed(R"({"w":)" + entry + "}", "12345678")),
                AllOf(HasSubstr(cause), Not(HasSubstr("\n"))));
  }
  EXPECT_THAT(refusal_of_file(std::string(8, '\xff') + "{}"), HasSubstr("the limit is"));
}

TEST(Safetensors, AnyChangedByteIsRefusedOrLeavesTheTensorInsideTheFile) {
  const Scratch scratch;
  const std::string whole = one_tensor("w");
  for (std::size_t at = 0; at + 4 < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] = "09-\"{[,\xff"[RandomKey(at).below(8)];
    refusal([&] {
      const Checkpoint checkpoint = Checkpoint::open_file(scratch.write("w", changed));
      for (const auto& [name, stored] : checkpoint.tensors()) EXPECT_EQ(bytes_of(stored), "abcd");
    });
  }
}

TEST(Safetensors, OtherFilesUnderItsNameAreNamed) {
  EXPECT_THAT(refusal_of_file("version https://git-lfs.github.com/spec/v1\n"), HasSubstr("git lfs pull"));
  EXPECT_THAT(refusal_of_file("PK\x03\x04 and the rest"), HasSubstr("torch.save"));
  EXPECT_THAT(refusal_of_file("<!doctype html>"), HasSubstr("not a safetensors file"));
}

class Shards : public testing::Test {
 protected:
  Shards() {
    scratch.write("1", one_tensor("a", "AAAA"));
    scratch.write("2", one_tensor("b", "BBBB"));
  }

  Checkpoint open(const std::string& weight_map) const {
    scratch.write(kShardIndexFile, R"({"metadata":{},"weight_map":)" + weight_map + "}");
    return Checkpoint::open(scratch.path() / kShardIndexFile);
  }

  Scratch scratch;
};

TEST_F(Shards, AreReadAsOneCheckpoint) {
  const Checkpoint checkpoint = open(R"({"b":"2","a":"1"})");
  EXPECT_EQ(bytes_of(checkpoint.tensors().at("a")), "AAAA");
  EXPECT_EQ(bytes_of(checkpoint.tensors().at("b")), "BBBB");
  EXPECT_THAT(shard_files(checkpoint.path()), ElementsAre("1", "2"));
}

TEST_F(Shards, ThatDisagreeWithTheirIndexAreRefused) {
  scratch.write("3", one_tensor("a"));
  EXPECT_THAT(refusal([&] { open(R"({"a":"1","b":"3"})"); }), HasSubstr("in an earlier shard too"));
  EXPECT_THAT(refusal([&] { open(R"({"a":"1","c":"2"})"); }), HasSubstr(R"("c" is not in "2")"));
  EXPECT_THAT(refusal([&] { open(R"({"a":"4"})"); }), HasSubstr("cannot read it"));
  EXPECT_THAT(refusal([&] { open("{}"); }), HasSubstr("lists no tensors"));
}

TEST_F(Shards, CannotLieOutsideTheFolder) {
  for (const std::string file : {"../1", "sub/1", "..", ""}) {
    EXPECT_THAT(refusal([&] { open(R"({"a":")" + file + R"("})"); }),
                HasSubstr("not a file of the same folder"));
  }
}

}  // namespace
}  // namespace tamis::formats
