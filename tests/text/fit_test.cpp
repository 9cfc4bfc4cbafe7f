// Length limits, the three policies for long texts, and rows that come already tokenized.
#include "tiny_tokenizers.hpp"

namespace tamis::text {
namespace {

class Fitting : public testing::Test {
 protected:
  std::vector<std::string> fitted(const Text& text, const Fit& fit, bool truncated = true) const {
    std::vector<std::string> rows;
    for (const Encoding& encoding : bert.fit(text, fit)) {
      EXPECT_EQ(encoding.truncated, truncated);
      rows.push_back(spelled(bert, encoding));
    }
    return rows;
  }

  std::string refused(const Tokens& row) const {
    return test::refusal([&] { bert.encode({.tokens = row}, 0); });
  }

  const Tokenizer bert = load_files(bert_files());
  const std::string ten = "a b c d e f g h i j";
};

TEST_F(Fitting, TheLimitCountsSpecialTokens) {
  EXPECT_THAT(fitted({"a b c"}, {5}, /*truncated=*/false), ElementsAre("[CLS] a b c [SEP]"));
  EXPECT_THAT(fitted({"a b c"}, {4}), ElementsAre("[CLS] a b [SEP]"));
}

TEST_F(Fitting, TheLongerTextLosesFirstAndGetsAnOddToken) {
  EXPECT_THAT(fitted({ten, "a"}, {8}), ElementsAre("[CLS] a b c d [SEP] a [SEP]"));
  EXPECT_THAT(fitted({ten, "a b c"}, {8}), ElementsAre("[CLS] a b c [SEP] a b [SEP]"));
  EXPECT_THAT(fitted({ten, ten}, {8}), ElementsAre("[CLS] a b [SEP] a b c [SEP]"));
  const std::string many(50'000, '!');
  EXPECT_THAT(fitted({many + "!", many}, {6}), ElementsAre("[CLS] ! ! [SEP] ! [SEP]"));
  EXPECT_THAT(fitted({many + "     ", many}, {6}), ElementsAre("[CLS] ! [SEP] ! ! [SEP]"));
}

TEST_F(Fitting, RefusesALimitWithNoRoom) {
  EXPECT_THAT(test::refusal([&] { bert.encode({"a"}, 2); }), HasSubstr("at least 3"));
  EXPECT_THAT(test::refusal([&] { bert.encode({"a"}, -1); }), HasSubstr("at least 3"));
  EXPECT_THAT(test::refusal([&] { bert.encode({"a", "b"}, 4); }), HasSubstr("at least 5"));
  EXPECT_THAT(test::refusal([&] { bert.fit({"a"}, {8, LongText::windows, 0}); }), HasSubstr("0 windows"));
}

TEST_F(Fitting, HeadAndTailKeepsAQuarterFromTheStart) {
  EXPECT_THAT(fitted({ten}, {10, LongText::head_tail}), ElementsAre("[CLS] a b e f g h i j [SEP]"));
  EXPECT_THAT(fitted({ten, ten}, {11, LongText::head_tail}),
              ElementsAre("[CLS] a h i j [SEP] a h i j [SEP]"));
  EXPECT_THAT(fitted({"b c", ten}, {9, LongText::head_tail}), ElementsAre("[CLS] b c [SEP] a h i j [SEP]"));
}

TEST_F(Fitting, WindowsOverlapByAQuarter) {
  EXPECT_THAT(fitted({ten}, {6, LongText::windows, 9}, /*truncated=*/false),
              ElementsAre("[CLS] a b c d [SEP]", "[CLS] d e f g [SEP]", "[CLS] g h i j [SEP]"));
  EXPECT_THAT(fitted({ten}, {6, LongText::windows, 2}),
              ElementsAre("[CLS] a b c d [SEP]", "[CLS] d e f g [SEP]"));
  EXPECT_THAT(fitted({"a b"}, {6, LongText::windows, 2}, /*truncated=*/false),
              ElementsAre("[CLS] a b [SEP]"));
}

TEST_F(Fitting, WindowsRepeatTheShorterText) {
  EXPECT_THAT(fitted({"j", ten}, {12, LongText::windows, 9}, /*truncated=*/false),
              ElementsAre("[CLS] j [SEP] a b c d e f g h [SEP]", "[CLS] j [SEP] g h i j [SEP]"));
  EXPECT_THAT(fitted({"a b c d e f", "f g h i j"}, {11, LongText::windows, 9}),
              ElementsAre("[CLS] a b c d [SEP] f g h i [SEP]", "[CLS] d e f [SEP] f g h i [SEP]"));
}

TEST_F(Fitting, TokensReplaceTheStrings) {
  EXPECT_THAT(fitted({"\xFF", "j", Tokens{{2, 5, 6, 7, 3}}}, {4}), ElementsAre("[CLS] a b [SEP]"));
  EXPECT_THAT(fitted({.tokens = Tokens{{2, 5, 3, 6, 3, 7, 3}, {0, 0, 0, 0, 0, 1, 1}}}, {5}),
              ElementsAre("[CLS] a [SEP] c [SEP]"));
}

TEST_F(Fitting, RefusesTokensOfAnotherModel) {
  const auto says = [](const char* cause) {
    return AllOf(HasSubstr("train.csv, line 7"), HasSubstr(cause), HasSubstr("--text COLUMN"));
  };
  const std::string origin = "train.csv, line 7";
  EXPECT_THAT(refused({{2, 27746, 3}, {}, origin}), says("id 27746"));
  EXPECT_THAT(refused({{2, -1, 3}, {}, origin}), says("id -1"));
  for (const auto& ids : std::vector<std::vector<std::int32_t>>{{}, {2}, {5, 3}, {2, 5}}) {
    EXPECT_THAT(refused({ids, {}, origin}), says("special tokens (2 and 3)"));
  }
  EXPECT_THAT(refused({{2, 5, 3}, {0, 0}, origin}), says("2 segment ids"));
  EXPECT_THAT(refused({{2, 5, 3}, {0, 1, 0}, origin}), says("segment ids are not"));
}

}  // namespace
}  // namespace tamis::text
