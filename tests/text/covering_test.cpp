// A tagger's words, and the windows that cover a text.
#include <random>

#include "text/tiny_tokenizers.hpp"

namespace tamis::text {
namespace {

// An inner word follows a "+".
std::string words_of(const Tokenizer& tokenizer, const Text& text, WordRule rule) {
  std::string listed;
  for (const Word& word : tokenizer.cover(text, {.max_length = 64, .words = rule}).words)
    listed.append(word.inner ? "+" : "|").append(text.first, word.begin, word.end - word.begin);
  return listed;
}

TEST(Covering, OwnWordsAreTheSameWithAnyTokenizer) {
  for (const Files& files : {bert_files(), roberta_files(), xlmr_files()}) {
    const Tokenizer tokenizer = load_files(files);
    EXPECT_EQ(words_of(tokenizer, {"aab  ab! a"}, WordRule::letters), "|aab|ab|!|a");
    EXPECT_EQ(words_of(tokenizer, {.first = "aab  ab! a", .word_ends = {3, 8, 10}}, WordRule::letters),
              "|aab|ab+!|a");
    EXPECT_EQ(words_of(tokenizer, {.first = "aab  ab a", .word_ends = {3, 4, 9}}, WordRule::letters),
              "|aab|ab+a");
    EXPECT_THAT(
        test::refusal([&] { words_of(tokenizer, {.first = "a", .word_ends = {2}}, WordRule::letters); }),
        HasSubstr("within it"));
    EXPECT_EQ(words_of(tokenizer, {"   "}, WordRule::letters), "");
  }
}

TEST(Covering, ThePipelinesWordsEndAtSpacesUnlessTheVocabularyMarksThem) {
  EXPECT_EQ(words_of(load_files(bert_files()), {"aab ab! a"}, WordRule::pipeline), "|aab|ab|!|a");
  EXPECT_EQ(words_of(load_files(roberta_files()), {"aab b! a"}, WordRule::pipeline), "|aab|b!|a");
}

TEST(Covering, AGivenWordKeepsWhatTheTokenizerDrops) {
  EXPECT_EQ(words_of(load_files(bert_files()), {.first = "\u200ba\u200b b", .word_ends = {7, 9}},
                     WordRule::pipeline),
            "|\u200ba\u200b|b");
}

TEST(Covering, EveryWordIsReadOnceAndAwayFromTheEdges) {
  const Tokenizer tokenizer = load_files(bert_files());
  std::mt19937 random(0);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int trial = 0; trial < 200; ++trial) {
    Text text;
    for (auto words = random() % 60; words > 0; --words)
      text.first.append(1 + random() % (trial % 2 == 0 ? 3 : 40), 'a') += ' ';
    const auto length = static_cast<int>(3 + random() % 40);
    const Covering covering = tokenizer.cover(text, {.max_length = length, .words = WordRule::letters});
    const auto margin = static_cast<std::size_t>(length - 2) / 8;
    auto word = covering.words.begin();
    for (std::size_t window = 0; window < covering.windows.size(); ++window) {
      const std::vector<Offset>& offsets = covering.windows[window].offsets;
      ASSERT_LE(std::ssize(offsets), length);
      const bool at_the_end = offsets[offsets.size() - 2].end + 1 == text.first.size();
      for (const std::int32_t first : covering.firsts[window]) {
        ASSERT_EQ(offsets.at(first).begin, word++->begin);
        ASSERT_TRUE(at_the_end || first + margin + 1 < offsets.size());
        // A window starts with a whole word, which may cost it two tokens of those short ones.
        ASSERT_TRUE(trial % 2 == 1 || offsets[1].begin == 0 || first + std::size_t{1} >= margin);
      }
    }
    ASSERT_EQ(word, covering.words.end());
    ASSERT_EQ(std::ssize(covering.words), std::ranges::count(text.first, ' '));
  }
}

TEST(Covering, RefusesPairsAndIds) {
  const Tokenizer tokenizer = load_files(bert_files());
  const Fit fit{.max_length = 8, .words = WordRule::letters};
  EXPECT_THAT(test::refusal([&] { tokenizer.cover({"a", "b"}, fit); }), HasSubstr("not pairs"));
  EXPECT_THAT(test::refusal([&] {
                tokenizer.cover({.tokens = Tokens{{2, 3}}}, fit);
              }),
              HasSubstr("not its ids"));
}

}  // namespace
}  // namespace tamis::text
