// The held-out split, overlap between two sets, and telling English from other languages.
#include "data/split.hpp"

#include <set>

#include "base/random.hpp"
#include "data/language.hpp"
#include "support.hpp"

namespace tamis::data {
namespace {

Split split_of(const Dataset& dataset, double fraction, std::uint64_t seed = 0) {
  const LabelSet labels = infer_labels(dataset);
  return split_rows(dataset, encode_labels(dataset, labels), {fraction, seed});
}

Dataset skewed() {
  Strings cells(900, "a");
  cells.resize(980, "b");
  cells.resize(1000, "c");
  return labelled(cells);
}

TEST(Split, EachClassGivesItsShare) {
  const Dataset dataset = skewed();
  const Split split = split_of(dataset, 0.1);
  const StoredStrings held = dataset.subset(split.valid).label_cells;
  EXPECT_EQ(std::ranges::count(held, "a"), 90);
  EXPECT_EQ(std::ranges::count(held, "b"), 8);
  EXPECT_EQ(std::ranges::count(held, "c"), 2);
  EXPECT_EQ(split.valid, split_of(dataset, 0.1).valid);
  EXPECT_NE(split.valid, split_of(dataset, 0.1, 1).valid);
  EXPECT_THAT(split_of(dataset, 0).valid, IsEmpty());
  EXPECT_THAT(test::refusal([&] { split_of(dataset, 1); }), HasSubstr("not including 1"));
}

TEST(Split, ValuesAreSpreadOverTheirRange) {
  Strings cells;
  for (int row = 0; row < 100; ++row) cells.push_back(std::to_string(row + 0.5));
  const Split split = split_of(labelled(cells), 0.1);
  ASSERT_EQ(split.valid.size(), 10U);
  for (std::size_t band = 0; band < 10; ++band) EXPECT_EQ(split.valid[band] / 10, band);
}

TEST(Split, NothingLeaksAndEveryLabelStaysInTraining) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const RandomKey key(seed);
    Strings cells{"rare", "a|b"};
    for (std::uint64_t row = 2; row < 80; ++row) cells.emplace_back(1, 'a' + key.fork(row).below(6));
    if (seed % 2 == 0) cells[1] = "a";
    Dataset dataset = labelled(cells);
    dataset.texts = {};
    for (std::uint64_t row = 0; row < cells.size(); ++row) {
      dataset.texts.push_back(
          {(row % 2 == 0 ? "é " : " É") + std::to_string(key.fork("text").fork(row).below(200))});
      dataset.groups.push_back(row % 3 == 0 ? "" : std::to_string(key.fork("group").fork(row).below(50)));
    }
    const Split split = split_of(dataset, 0.3, seed);
    const Dataset train = dataset.subset(split.train);
    const Dataset valid = dataset.subset(split.valid);
    std::set<std::size_t> all(split.train.begin(), split.train.end());
    all.insert(split.valid.begin(), split.valid.end());
    ASSERT_EQ(all.size(), dataset.size());
    ASSERT_EQ(train.size() + valid.size(), dataset.size());
    ASSERT_NEAR(static_cast<double>(valid.size()), 24, 8);
    ASSERT_EQ(count_overlap(train.texts, valid.texts), 0U);
    for (const std::string_view group : valid.groups)
      ASSERT_TRUE(group.empty() || std::ranges::count(train.groups, group) == 0);
    ASSERT_EQ(infer_labels(train).names, infer_labels(dataset).names);
  }
}

TEST(Split, TinySetsHoldOutOneRowOrNone) {
  EXPECT_THAT(split_of(labelled({"a", "b"}), 0.5).valid, IsEmpty());
  EXPECT_EQ(split_of(labelled({"a", "a", "b"}), 0.1).valid.size(), 1U);
}

TEST(Split, IdsAloneSplitAsTheirTextsDo) {
  Dataset dataset = skewed();
  const Split of_texts = split_of(dataset, 0.1);
  dataset.texts = {};
  for (std::int32_t row = 0; row < 1000; ++row) dataset.texts.push_back({.tokens = Tokens{{101, row, 102}}});
  EXPECT_EQ(split_of(dataset, 0.1).valid, of_texts.valid);
}

TEST(Overlap, CountsTextsPairsAndIds) {
  const std::vector<Text> train{{"Hello  there"}, {"a", "b"}, {"hi", std::nullopt, Tokens{{1, 2}}}};
  const std::vector<Text> same{{"hello there "}, {"A", "B"}, {.tokens = Tokens{{1, 2}}}, {"hi"}};
  const std::vector<Text> other{{"hello"}, {"ab"}, {"b", "a"}, {.tokens = Tokens{{1, 3}}}};
  EXPECT_EQ(count_overlap(train, same), 4U);
  EXPECT_EQ(count_overlap(train, other), 0U);
}

TEST(Language, OneForeignTextInTwentyIsEnough) {
  for (const char* foreign : {"La tarjeta no funciona en el cajero", "Die Karte ist nicht angekommen",
                              "Kartım hâlâ gelmedi", "送餐太慢了", "Карта не работает"}) {
    std::vector<Text> texts(98, {"Where is the card that I ordered at the café?"});
    texts.resize(100, {foreign});
    EXPECT_TRUE(looks_english(texts));
    texts.resize(110, {foreign});
    EXPECT_FALSE(looks_english(texts)) << foreign;
  }
  EXPECT_FALSE(looks_english(std::vector<Text>{{"Kadi yangu haifanyi kazi leo"}}));
  EXPECT_FALSE(looks_english(std::vector<Text>{{.tokens = Tokens{{101, 102}}}}));
}

}  // namespace
}  // namespace tamis::data
