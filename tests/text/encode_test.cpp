// What each kind of tokenizer makes of a text.
#include "tiny_tokenizers.hpp"

namespace tamis::text {
namespace {

TEST(WordPiece, TakesTheLongestTokenAndGivesUpOnWholeWords) {
  const Tokenizer bert = load_files(bert_files());
  EXPECT_EQ(spelled(bert, "Unbelievable, aab abx!"), "[CLS] un ##believ ##able , a ##ab [UNK] ! [SEP]");
  EXPECT_THAT(sources(bert, " Unbelievable abx"), ElementsAre("Un", "believ", "able", "abx"));
}

TEST(WordPiece, LimitsWordsToAHundredCharacters) {
  const Tokenizer bert = load_files(bert_files());
  EXPECT_EQ(bert.encode({std::string(100, 'a')}, 0).ids.size(), 102);
  EXPECT_EQ(spelled(bert, std::string(101, 'a')), "[CLS] [UNK] [SEP]");
  EXPECT_EQ(spelled(bert, bert.encode({std::string(100'000, 'a') + " b"}, 8)), "[CLS] [UNK] b [SEP]");
}

TEST(WordPiece, SplitsAtSpacesSymbolsAndIdeographs) {
  const Tokenizer bert = load_files(bert_files());
  EXPECT_EQ(spelled(bert, "foot\nball\tgame"), "[CLS] foot ball game [SEP]");
  EXPECT_EQ(spelled(bert, "a+b$2 🙂"), "[CLS] a + b $ 2 [UNK] [SEP]");
  EXPECT_EQ(spelled(bert, "买了2个iPhone壳"), "[CLS] 买 了 2 [UNK] iphone [UNK] [SEP]");
  EXPECT_THAT(sources(bert, "买了2个iPhone"), ElementsAre("买", "了", "2", "个", "iPhone"));
  for (const char* nothing : {"", " ", "\u200b"}) EXPECT_EQ(spelled(bert, nothing), "[CLS] [SEP]");
}

TEST(WordPiece, FollowsTheCaseAndAccentSettings) {
  const auto under = [](const char* config) {
    return spelled(load_files(with_config(bert_files(), config)), "Polish zählen");
  };
  EXPECT_EQ(under("{}"), "[CLS] polish zahlen [SEP]");
  EXPECT_EQ(under(R"({"do_lower_case": false})"), "[CLS] Polish zählen [SEP]");
  EXPECT_EQ(under(R"({"strip_accents": false})"), "[CLS] polish zählen [SEP]");
  EXPECT_EQ(under(R"({"do_lower_case": false, "strip_accents": true})"), "[CLS] Polish zahlen [SEP]");
  const Tokenizer bert = load_files(bert_files());
  EXPECT_EQ(spelled(bert, "Dvořák ÉCOLE ΣΟΦΊΑ"), "[CLS] dvorak ecole σοφια [SEP]");
  EXPECT_THAT(sources(bert, "Dvo\u200břák ÉCOLE"), ElementsAre("Dvo\u200břák", "ÉCOLE"));
}

TEST(Bpe, MergesByRankThenFromTheLeft) {
  const Tokenizer roberta = load_files(roberta_files());
  EXPECT_EQ(spelled(roberta, "abc"), "<s> a bc </s>");
  EXPECT_EQ(spelled(roberta, "aaaaa"), "<s> aa aa a </s>");
}

TEST(Bpe, KeepsEverySpaceAndSplitsAsGpt2Does) {
  const Tokenizer roberta = load_files(roberta_files());
  EXPECT_EQ(spelled(roberta, "a   b "), "<s> a ĠĠ Ġb Ġ </s>");
  EXPECT_EQ(spelled(roberta, "a1 a's\n\nb"), "<s> a 1 Ġa 's Ċ Ċ b </s>");
  EXPECT_EQ(spelled(load_files(with_config(roberta_files(), R"({"add_prefix_space": true})")), "a b"),
            "<s> Ġa Ġb </s>");
}

TEST(Bpe, OffsetsLeaveOutSpacesAndCoverWholeCharacters) {
  EXPECT_THAT(sources(load_files(roberta_files()), "a bé  <mask>"),
              ElementsAre("a", "b", "é", "é", "<mask>"));
}

TEST(Unigram, FindsTheBestPathAndJoinsUnknownCharacters) {
  const Tokenizer xlmr = load_files(xlmr_files());
  EXPECT_EQ(spelled(xlmr, "abc  ab\nb"), "<s> ▁a bc ▁ab ▁ b </s>");
  EXPECT_EQ(spelled(xlmr, "a好吃b"), "<s> ▁a <unk> b </s>");
  EXPECT_THAT(sources(xlmr, "a好吃b"), ElementsAre("a", "好吃", "b"));
  EXPECT_EQ(xlmr.id("▁"), 4);
  EXPECT_EQ(xlmr.id("<mask>"), xlmr.id_limit() - 1);
}

TEST(Unigram, AppliesTheCharsmapByGrapheme) {
  const Tokenizer xlmr = load_files(xlmr_files());
  EXPECT_EQ(spelled(xlmr, "\u200baﬁe\u0301"), "<s> ▁a f i é </s>");
  EXPECT_THAT(sources(xlmr, "\u200baﬁ!"), ElementsAre("a", "ﬁ", "ﬁ", "!"));
  // A short grapheme is replaced whole, even when its mark dates from Unicode 16; a long one is not.
  for (const char* text : {"a²\u0301", "a²\u0897"}) EXPECT_EQ(spelled(xlmr, text), "<s> ▁a 2 </s>");
  EXPECT_EQ(spelled(xlmr, "a²\u0301\u0301"), "<s> ▁a 2 <unk> </s>");
}

TEST(Unigram, RoundsScoresAsTokenizersDoes) {
  // The first score's nearest double is twice the second's, a tie that "aa" would win by coming first.
  const Tokenizer tokenizer = load_files(json_files(
      "", R"({"unk_id": 0, "vocab": [["?", 0], ["aa", -9.069999694824219], ["a", -4.534999847412109]]})"));
  EXPECT_EQ(spelled(tokenizer, "aa"), "a a");
}

Tokenizer with_added(const std::string& entries) {
  return load_files(
      json_files(R"("normalizer": {"type": "Lowercase"}, "pre_tokenizer": {"type": "WhitespaceSplit"},
                                  "added_tokens": [)" +
                 entries + "],"));
}

TEST(AddedTokens, LongestComesFirst) {
  const Tokenizer tokenizer = with_added(R"({"content": "<t>"}, {"content": "<t>x"})");
  EXPECT_THAT(tokenizer.encode({"a<t>x<t>b"}, 0).ids, ElementsAre(1, 5, 4, 2));
  EXPECT_EQ(tokenizer.id_limit(), 6);
}

TEST(AddedTokens, FollowTheirFlags) {
  const Tokenizer stripping =
      with_added(R"({"content": "<l>", "lstrip": true}, {"content": "<r>", "rstrip": true})");
  EXPECT_THAT(sources(stripping, "a  <l> <r>\t <l> b"), ElementsAre("a", "  <l>", "<r>\t ", "<l>", "b"));
  EXPECT_EQ(spelled(with_added(R"({"content": "q", "single_word": true})"), "q éq q_ a q"), "q ? ? a q");
  EXPECT_EQ(spelled(with_added(R"({"content": "Q", "normalized": true})"), "aqbQ"), "a Q b Q");
  EXPECT_EQ(spelled(with_added(R"({"content": "Q", "normalized": false})"), "q aQ"), "? a Q");
}

TEST(Pairs, GetTheirFamilysSeparatorsAndTypes) {
  const Tokenizer bert = load_files(bert_files());
  const Encoding pair = bert.encode({"a", " b"}, 0);
  EXPECT_THAT(pair.ids, ElementsAre(2, 5, 3, 6, 3));
  EXPECT_THAT(pair.type_ids, ElementsAre(0, 0, 0, 1, 1));
  EXPECT_THAT(pair.offsets, ElementsAre(Offset{}, Offset{0, 0, 1}, Offset{}, Offset{1, 1, 2}, Offset{}));
  const Tokenizer roberta = load_files(roberta_files());
  EXPECT_THAT(roberta.encode({"a", "b"}, 0).ids, ElementsAre(0, 4, 2, 2, 5, 2));
  EXPECT_THAT(roberta.encode({"a", "b"}, 0).type_ids, testing::Each(0));
  EXPECT_EQ(bert.special_count(/*pair=*/true), 3);
  EXPECT_EQ(roberta.special_count(/*pair=*/true), 4);
}

TEST(Encode, RefusesInvalidUtf8EvenPastTheLimit) {
  const Tokenizer bert = load_files(bert_files());
  for (const char* bad : {"\xFF", "\xC3", "\xED\xA0\x80", "\xC0\xAF"}) {
    EXPECT_THAT(test::refusal([&] { bert.encode({std::string(9000, '!') + bad}, 8); }), HasSubstr("UTF-8"));
    EXPECT_THAT(test::refusal([&] { bert.encode({"a", bad}, 0); }), HasSubstr("second text"));
  }
}

}  // namespace
}  // namespace tamis::text
