// JSON Lines, JSON arrays and fastText lines.
#include "support.hpp"

namespace tamis::data {
namespace {

TEST(Json, StringsAreUnescapedAndNumbersKeepTheirSpelling) {
  const std::vector<TextRow> rows = rows_of(
      "a.jsonl",
      R"({"id": 123456789012345678901234, "text": "\u00e9\n\ud83d\ude42 }\" ]\\", "more": {"a": [1, "b"]}})"
      "\n"
      R"({"id": 1.50, "text": null})"
      "\n"
      R"({"id": NaN, "text": 7})",
      {.keep = {"id", "more"}});
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_EQ(rows[0].text.first, "é\n🙂 }\" ]\\");
  EXPECT_THAT(rows[0].kept, ElementsAre("123456789012345678901234", R"({"a":[1,"b"]})"));
  EXPECT_EQ(rows[1].text.first, "");
  EXPECT_THAT(rows[1].kept, ElementsAre("1.50", ""));
  EXPECT_EQ(rows[2].text.first, "7");
  EXPECT_EQ(rows[2].line, 3);
}

TEST(Json, EitherFormIsReadUnderEitherName) {
  for (const char* name : {"a.json", "a.jsonl", "a.txt"}) {
    EXPECT_THAT(texts_of(name, "[\n  {\"text\": \"a\"},\n {\"text\": \"\"}\n]\n"), ElementsAre("a", ""));
    EXPECT_THAT(texts_of(name, "{\"text\": \"a\"}\r\n{\n \"text\": \"\"\n}\n"), ElementsAre("a", ""));
  }
  EXPECT_THAT(texts_of("a.json", R"(["a", "", null])"), ElementsAre("a", "", ""));
  EXPECT_THAT(texts_of("a.json", "[]"), IsEmpty());
}

TEST(Json, ArrayOnOneLineIsReadAcrossBlocks) {
  std::string file = "[";
  Strings texts;
  for (int row = 0; row < 9000; ++row) {
    texts.push_back(std::to_string(row) + R"("\"\)");
    file += (row == 0 ? R"({"text":")" : R"(,{"text":")") + std::to_string(row) + R"(\"\\\"\\"})";
  }
  EXPECT_EQ(texts_of("a.json", file + "]"), texts);
}

TEST(Json, FaultsNameTheirLine) {
  const std::string first = "{\"text\": \"a\"}\n";
  for (const char* bad : {R"({"text": "b")", R"({"text" "b"})", R"({"text": "b",})", R"({"text": nope})",
                          "{'text': 'b'}", R"({"text": "\ud83d"})", "{\"text\": \"b\nc\"}", "words", "}"}) {
    EXPECT_THAT(fault_in("a.jsonl", first + bad), HasSubstr("line 2: not valid JSON")) << bad;
  }
  EXPECT_THAT(fault_in("a.jsonl", first + R"({"body": "b"})"),
              HasSubstr("line 2: the row has no key \"text\""));
  EXPECT_THAT(fault_in("a.jsonl", first + R"({"text": "b", "text": "c"})"), HasSubstr("twice"));
  EXPECT_THAT(fault_in("a.json", R"({"id": 1, "text": {"0": "a"}})"), HasSubstr("a list or an object"));
  EXPECT_THAT(fault_in("a.json", "[" + first), HasSubstr("before its array is closed"));
  EXPECT_THAT(fault_in("a.json", "[" + first + "] []"), HasSubstr("after the end"));
  EXPECT_THAT(fault_in("a.jsonl", "{\"a\":" + std::string(5000, '[') + std::string(5000, ']') + "}"),
              HasSubstr("limit of 64"));
}

TEST(Json, ListsOfLabelsKeepTheirCommasAndQuotes) {
  const Dataset dataset = dataset_of("a.jsonl", R"({"text": "a", "labels": ["x, y", "caf\u00e9 \"z\""]})"
                                                "\n"
                                                R"({"text": "b", "labels": []})");
  const LabelSet labels = infer_labels(dataset);
  EXPECT_THAT(labels.names, ElementsAre("café \"z\"", "x, y"));
  EXPECT_THAT(encode_labels(dataset, labels).flat().to_vector(), ElementsAre(1, 1, 0, 0));
}

TEST(FastText, LabelsMayStandAnywhere) {
  const Dataset dataset =
      dataset_of("a.train", "__label__a __label__b one two\n\nthree\t__label__b\nx__label__c __label__a y\n");
  EXPECT_THAT(dataset.texts, ElementsAre(Text{"one two"}, Text{"three"}, Text{"x__label__c y"}));
  EXPECT_THAT(encode_labels(dataset, infer_labels(dataset)).flat().to_vector(),
              ElementsAre(1, 1, 0, 1, 1, 0));
}

}  // namespace
}  // namespace tamis::data
