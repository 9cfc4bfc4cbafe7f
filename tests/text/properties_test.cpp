// What must hold for any text and any file, checked on seeded random ones for each kind of tokenizer.
#include <array>

#include "base/random.hpp"
#include "tiny_tokenizers.hpp"

namespace tamis::text {
namespace {

std::string random_text(RandomKey key, std::size_t most, bool separators = true) {
  constexpr std::array<std::string_view, 24> kFragments = {
      "[SEP]", "</s>", "<mask>", "[MASK]", "<mas", "a",  "a", "b",       "c", "Un",     "believ", "'s",
      "1",     "!",    " ",      " ",      "    ", "\n", "é", "e\u0301", "ﬁ", "\u200b", "买",     "🙂"};
  const std::size_t first = separators ? 0 : 2;
  std::string text;
  for (std::size_t i = key.below(most + 1); i > 0; --i)
    text += kFragments[first + key.fork(i).below(kFragments.size() - first)];
  return text;
}

Text random_row(RandomKey key, std::size_t most, bool separators = true) {
  Text row{random_text(key.fork("first"), most, separators)};
  if (key.below(2) == 1) row.second = random_text(key.fork("second"), most, separators);
  return row;
}

Fit random_fit(RandomKey key) {
  return {.max_length = 6 + static_cast<int>(key.fork(0).below(40)),
          .policy = static_cast<LongText>(key.fork(1).below(3)),
          .max_windows = 1 + static_cast<int>(key.fork(2).below(5))};
}

std::vector<Offset> offsets_of(const Encoding& encoding, int side) {
  std::vector<Offset> offsets = encoding.offsets;
  std::erase_if(offsets, [&](const Offset& offset) { return offset.text != side; });
  return offsets;
}

class AnyTokenizer : public testing::TestWithParam<Files (*)()> {
 protected:
  const Tokenizer tokenizer = load_files(GetParam()());
  const RandomKey seed{7};
};

TEST_P(AnyTokenizer, OffsetsAreOrderedAndOnCharacterBoundaries) {
  for (int i = 0; i < 500; ++i) {
    const std::string text = random_text(seed.fork(i), 20);
    Offset last;
    for (const Offset& offset : offsets_of(tokenizer.encode({text}, 0), 0)) {
      ASSERT_TRUE(last.begin <= offset.begin && offset.begin <= offset.end && offset.end <= text.size())
          << text;
      ASSERT_FALSE(is_continuation(text[offset.begin]) || is_continuation(text[offset.end])) << text;
      last = offset;
    }
  }
}

// Tokens given in advance are all known, while a long text is read only in part.
TEST_P(AnyTokenizer, ReadingOnlyTheEndsChangesNothing) {
  for (int i = 0; i < 600; ++i) {
    const Text row = random_row(seed.fork(i), i % 3 == 0 ? 30 : 1500, /*separators=*/false);
    const Fit fit = random_fit(seed.fork("fit").fork(i));
    const Encoding whole = tokenizer.encode(row, 0);
    const std::vector<Encoding> expected = tokenizer.fit({.tokens = Tokens{whole.ids, whole.type_ids}}, fit);
    const std::vector<Encoding> actual = tokenizer.fit(row, fit);
    ASSERT_EQ(actual.size(), expected.size()) << i;
    for (std::size_t k = 0; k < actual.size(); ++k) {
      ASSERT_EQ(actual[k].ids, expected[k].ids) << i;
      ASSERT_EQ(actual[k].type_ids, expected[k].type_ids) << i;
      ASSERT_EQ(actual[k].truncated, expected[k].truncated) << i;
      ASSERT_LE(std::ssize(actual[k].ids), fit.max_length) << i;
    }
  }
}

TEST_P(AnyTokenizer, HeadAndTailKeepsTheOffsetsOfTheWhole) {
  for (int i = 0; i < 50; ++i) {
    const std::string text = random_text(seed.fork(i), 3000);
    std::vector<Offset> expected = offsets_of(tokenizer.encode({text}, 0), 0);
    if (expected.size() > 40) expected.erase(expected.begin() + 10, expected.end() - 30);
    ASSERT_EQ(offsets_of(tokenizer.fit({text}, {42, LongText::head_tail}).at(0), 0), expected) << i;
  }
}

TEST_P(AnyTokenizer, ReadsTheEndsOfOneEndlessWord) {
  std::string text;
  for (int i = 0; i < 200'000; ++i) text += static_cast<char>('a' + seed.fork(i).below(3));
  const Encoding whole = tokenizer.encode({text}, 0);
  const Fit fit{42, LongText::head_tail};
  EXPECT_EQ(tokenizer.fit({text}, fit).at(0).ids,
            tokenizer.fit({.tokens = Tokens{whole.ids}}, fit).at(0).ids);
}

TEST_P(AnyTokenizer, SavingKeepsEveryIdAndOffset) {
  const test::Scratch folder;
  tokenizer.save(folder.path());
  for (const auto& entry : fs::directory_iterator(folder.path())) {
    EXPECT_THAT(kSavedFiles, testing::Contains(entry.path().filename().string()));
  }
  const Tokenizer loaded = Tokenizer::load(folder.path());
  EXPECT_EQ(loaded.id_limit(), tokenizer.id_limit());
  for (int i = 0; i < 300; ++i) {
    const Text row = random_row(seed.fork(i), 20);
    const Encoding before = tokenizer.encode(row, 0);
    const Encoding after = loaded.encode(row, 0);
    ASSERT_TRUE(after.ids == before.ids && after.type_ids == before.type_ids &&
                after.offsets == before.offsets)
        << i;
  }
}

TEST_P(AnyTokenizer, ADamagedFileIsRefusedInOneLineOrStillWorks) {
  const test::Scratch saved;
  tokenizer.save(saved.path());
  Files as_json;
  for (const std::string_view name : kSavedFiles) as_json[std::string(name)] = read_file(saved.path() / name);
  int refusals = 0;
  for (int i = 0; i < 600; ++i) {
    const RandomKey key = seed.fork(i);
    Files files = i % 3 == 0 ? GetParam()() : as_json;
    std::string& bytes = std::next(files.begin(), key.fork(0).below(files.size()))->second;
    const std::size_t at = key.fork(1).below(bytes.size());
    if (i % 10 == 0) {
      bytes.resize(at);
    } else {
      bytes[at] =
          i % 2 == 0 ? static_cast<char>(key.fork(2).below(256)) : "09-\"[]{},: a"[key.fork(2).below(12)];
    }
    const std::string message = test::refusal([&] {
      const Tokenizer damaged = load_files(files);
      for (const std::int32_t id : damaged.encode(random_row(key, 40), 0).ids)
        EXPECT_LT(id, damaged.id_limit());
    });
    EXPECT_EQ(message.find('\n'), std::string::npos) << message;
    refusals += static_cast<int>(message != "(accepted)");
  }
  EXPECT_GT(refusals, 50);
}

std::string kind_name(const testing::TestParamInfo<Files (*)()>& kind) {
  constexpr std::array<const char*, 3> kNames = {"WordPiece", "Bpe", "Unigram"};
  return kNames.at(kind.index);
}

Files unigram_files() { return xlmr_files(); }

INSTANTIATE_TEST_SUITE_P(Kinds, AnyTokenizer, testing::Values(&bert_files, &roberta_files, &unigram_files),
                         kind_name);

}  // namespace
}  // namespace tamis::text
