// Bytes to lines: gzip, encodings, files that are not text, limits and pipes.
#include <unistd.h>
#include <zlib.h>

#include <array>

#include "data/limits.hpp"
#include "support.hpp"

namespace tamis::data {
namespace {

using namespace std::string_literals;

std::string gzipped(std::string_view bytes) {
  const test::Scratch scratch;
  const fs::path path = scratch.path() / "packed";
  gzFile file = gzopen(path.c_str(), "wb1");
  gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
  gzclose(file);
  return read_file(path);
}

TEST(Input, EveryLineIsATextAsItStands) {
  EXPECT_THAT(texts_of("a.txt", "text\n\n a, b \nx\ry\n\"q\tr\n\n"),
              ElementsAre("text", "", " a, b ", "x\ry", "\"q\tr", ""));
  EXPECT_THAT(texts_of("a.txt", "one\r\ntwo"), ElementsAre("one", "two"));
  EXPECT_THAT(texts_of("a.txt", "one\rtwo\r\rthree\r"), ElementsAre("one", "two", "", "three"));
  EXPECT_THAT(texts_of("a.txt", "[sic] well, comment\nhello, review\n"),
              ElementsAre("[sic] well, comment", "hello, review"));
  EXPECT_THAT(texts_of("a.txt", ""), IsEmpty());
  EXPECT_THAT(texts_of("a.csv", ""), IsEmpty());
}

TEST(Input, LineEndAcrossTwoBlocksIsOneLineEnd) {
  for (std::size_t size = 65530; size < 65540; ++size) {
    const std::string text(size, 'x');
    EXPECT_EQ(texts_of("a.txt", text + "\r\né\r\n"), (Strings{text, "é"}));
    EXPECT_EQ(texts_of("a.txt", text + "\ré\r"), (Strings{text, "é"}));
  }
}

TEST(Input, GzipIsToldByContentAndMayHaveSeveralMembers) {
  const std::string long_text(300'000, 'x');
  EXPECT_EQ(texts_of("a.CSV.GZ", gzipped("id,text\n1," + long_text) + gzipped("\n2,b\n") + "\0\0"s),
            (Strings{long_text, "b"}));
  EXPECT_THAT(texts_of("a.csv", gzipped("id,text\n1,a\n")), ElementsAre("a"));
}

TEST(Input, BrokenGzipIsRefused) {
  std::string bytes = gzipped("one\ntwo\nthree\n");
  EXPECT_THAT(fault_in("a.gz", bytes.substr(0, bytes.size() - 3)), HasSubstr("ends early"));
  EXPECT_THAT(fault_in("a.gz", bytes + "four\n"), HasSubstr("damaged"));
  bytes[bytes.size() - 6] ^= 1;
  EXPECT_THAT(fault_in("a.gz", bytes), HasSubstr("damaged"));
}

TEST(Input, BytesThatAreNotUtf8NameTheLineAndTheOption) {
  const auto names_it = AllOf(HasSubstr("line 3: not UTF-8"), HasSubstr("--encoding"));
  EXPECT_THAT(fault_in("a.csv", "id,text\n1,a\n2,caf\xE9\n"), names_it);
  EXPECT_THAT(fault_in("a.txt", "a\nb\n\xED\xA0\x80\n"), names_it);
  EXPECT_THAT(fault_in("a.json", "[{\n\"id\": 1,\n\"text\": \"\xE9\"}]"), names_it);
  EXPECT_THAT(fault_in("a.csv", "\xFF\xFEt\0e\0"s), HasSubstr("--encoding UTF-16"));
  EXPECT_THAT(fault_in("a.csv", "t\0e\0x\0t\0"s), HasSubstr("--encoding UTF-16LE"));
}

TEST(Input, ConvertsTheEncodingThatIsNamed) {
  EXPECT_THAT(texts_of("a.txt", "caf\xE9 \x80\n", {.table = {.encoding = "windows-1252"}}),
              ElementsAre("café €"));
  EXPECT_THAT(texts_of("a.txt", "\xFF\xFE\xE9\0\r\0\n\0z\0"s, {.table = {.encoding = "UTF-16"}}),
              ElementsAre("é", "z"));
  std::string bytes = "a";
  std::string text = "a";
  for (int i = 0; i < 40'000; ++i) {  // a block ends inside a character
    bytes += "\xBA\xC3";
    text += "好";
  }
  EXPECT_EQ(texts_of("a.txt", bytes, {.table = {.encoding = "GBK"}}), Strings{text});
  EXPECT_THAT(fault_in("a.txt", "a\nb\xFF\n", {.table = {.encoding = "ASCII"}}),
              HasSubstr("line 2: not valid ASCII"));
  EXPECT_THAT(fault_in("a.txt", "a\n\xBA", {.table = {.encoding = "GBK"}}),
              HasSubstr("line 2: not valid GBK"));
  EXPECT_THAT(fault_in("a.txt", "a", {.table = {.encoding = "klingon"}}), HasSubstr("unknown encoding"));
}

TEST(Input, OtherKindsOfFileAreNamed) {
  EXPECT_THAT(fault_in("a.XLSX", "PK\x03\x04"), HasSubstr("Excel workbook"));
  EXPECT_THAT(fault_in("a.csv", "PK\x03\x04"), HasSubstr("workbook"));
  EXPECT_THAT(fault_in("a.xls", "\xD0\xCF\x11\xE0\xA1\xB1"), HasSubstr("Excel workbook"));
  EXPECT_THAT(fault_in("a.csv", "PAR1\x15\x04"), HasSubstr("Parquet"));
  EXPECT_THAT(texts_of("a.txt", "PAR1 is a receptor\n"), ElementsAre("PAR1 is a receptor"));
  EXPECT_THAT(test::refusal([] { TextSource("."); }), HasSubstr("folder"));
  EXPECT_THAT(test::refusal([] { TextSource("absent.csv"); }), HasSubstr("absent.csv: cannot read it"));
}

TEST(Input, RowPastTheLimitIsRefused) {
  const std::string block = gzipped(std::string(kMaxRowBytes / 64, 'x'));
  std::string bytes = gzipped("one\n");
  for (int i = 0; i < 66; ++i) bytes += block;
  EXPECT_THAT(fault_in("a.gz", bytes, {.table = {.format = FileFormat::lines}}),
              HasSubstr("line 2: the row is longer than the limit of 64 MiB"));
}

// Any read that waited for more than the pipe holds would hang, since nobody else writes to it.
TEST(Input, PipeGivesEachRowWithoutWaitingForTheNext) {
  const std::vector<std::tuple<FileFormat, std::string, std::string, std::string>> cases{
      {FileFormat::lines, "a\n", "b", "\n"},
      {FileFormat::csv, "id,text\n1,a\n\n", "2,b", "\n"},
      {FileFormat::jsonl, "{\"text\": \"a\"}\n", "{\"text\": ", "\"b\"}\n"},
  };
  for (const auto& [format, first, half, rest] : cases) {
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    const Descriptor reader(ends[0]);
    Descriptor writer(ends[1]);
    const auto send = [&](const std::string& bytes) {
      ASSERT_EQ(write(writer.get(), bytes.data(), bytes.size()), std::ssize(bytes));
    };
    send(first);
    TextSource source("/dev/fd/" + std::to_string(reader.get()), {.table = {.format = format}});
    TextRow row;
    ASSERT_TRUE(source.ready() && source.next(row));
    EXPECT_EQ(row.text.first, "a");
    send(half);
    EXPECT_FALSE(source.ready());
    send(rest);
    ASSERT_TRUE(source.ready() && source.next(row));
    EXPECT_EQ(row.text.first, "b");
    writer = Descriptor();
    EXPECT_TRUE(source.ready());
    EXPECT_FALSE(source.next(row));
  }
}

}  // namespace
}  // namespace tamis::data
