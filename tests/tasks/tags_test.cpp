// From a tagger's logits to entities.
#include <gmock/gmock.h>

#include <cmath>

#include "base/random.hpp"
#include "data/spelling.hpp"
#include "tasks/tag_set.hpp"

namespace tamis::tasks {
namespace {

std::vector<std::string> tag_list(std::string_view names) {
  const std::vector<std::string_view> parts = data::split_at(names, " ");
  return {parts.begin(), parts.end()};
}

// The words are the letters from "a" on. A tag after "+" is an inner word's.
std::string entities_of_tags(std::string_view names, std::string_view likeliest, bool viterbi = false) {
  const std::vector<std::string> labels = tag_list(names);
  std::vector<float> logits;
  std::vector<Word> words;
  for (const std::string& tag : tag_list(likeliest)) {
    const auto place = static_cast<std::uint32_t>(words.size());
    words.push_back({place, place + 1, tag.starts_with('+')});
    for (const std::string& label : labels)
      logits.push_back(label == tag.substr(tag.starts_with('+') ? 1 : 0) ? 5 : 0);
  }
  const TagSet tags(labels);
  std::vector<data::Mention> found;
  for (const FoundEntity& entity : tags.decode(logits, words, viterbi).entities)
    found.push_back(entity.mention);
  return spelled_entities("abcdefgh", found, tags);
}

TEST(TagSet, ReadsEachSchemeAsSeqevalDoes) {
  EXPECT_EQ(entities_of_tags("O B-X I-X B-Y I-Y", "B-X I-X B-X O I-X I-Y"), "X: ab; X: c; X: e; Y: f");
  EXPECT_EQ(entities_of_tags("O B-X I-X E-X S-X", "B-X E-X I-X S-X S-X E-X"),
            "X: ab; X: c; X: d; X: e; X: f");
  EXPECT_EQ(entities_of_tags("O B-X L-X U-X", "B-X L-X U-X"), "X: ab; X: c");
  EXPECT_EQ(entities_of_tags("O creative-work Y", "creative-work creative-work Y O"),
            "creative-work: ab; Y: c");
  EXPECT_EQ(entities_of_tags("O B I", "B I B"), "ENTITY: ab; ENTITY: c");
}

TEST(TagSet, AGivenWordIsNeverDivided) {
  EXPECT_EQ(entities_of_tags("O B-X I-X", "B-X +O O +B-X B-X +B-X I-X"), "X: ab; X: efg");
  EXPECT_EQ(entities_of_tags("O B-X I-X", "O +I-X +I-X O", /*viterbi=*/true), "X: abc");
}

// By the rules of BIO and BIOES, written out apart from TagSet's.
bool is_valid_path(const std::vector<std::string>& labels, const std::vector<int>& path) {
  const bool closed = std::ranges::count(labels, "E-X") > 0;
  std::string before = "O";
  for (std::size_t word = 0; word <= path.size(); ++word) {
    const std::string tag = word < path.size() ? labels[path[word]] : "O";
    const bool open = before[0] == 'B' || before[0] == 'I';
    const bool goes_on = tag[0] == 'I' || tag[0] == 'E';
    if (goes_on ? !open || before.back() != tag.back() : closed && open) return false;
    before = tag;
  }
  return true;
}

TEST(TagSet, ViterbiFindsTheBestOfAllValidSequences) {
  constexpr std::size_t kWords = 4;
  for (const char* names : {"O B-X I-X B-Y I-Y", "B-X I-X E-X S-X O B-Y E-Y S-Y"}) {
    const std::vector<std::string> labels = tag_list(names);
    const std::size_t count = labels.size();
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
      std::vector<float> logits(kWords * count);
      for (std::size_t i = 0; i < logits.size(); ++i)
        logits[i] = static_cast<float>(RandomKey(seed).fork(i).normal());
      std::pair<double, std::vector<int>> best{-HUGE_VAL, {}};
      for (std::size_t number = 0; number < count * count * count * count; ++number) {
        std::pair<double, std::vector<int>> own;
        for (std::size_t word = 0, left = number; word < kWords; ++word, left /= count) {
          own.first += logits[word * count + left % count];
          own.second.push_back(static_cast<int>(left % count));
        }
        if (own > best && is_valid_path(labels, own.second)) best = own;
      }
      EXPECT_EQ(TagSet(labels).decode(logits, std::vector<Word>(kWords), /*viterbi=*/true).ids, best.second);
    }
  }
}

TEST(TagSet, TakesTheNearestTagThatItHas) {
  const TagSet tags(tag_list("I-X O B-Y"));
  EXPECT_EQ(tags.id_of({data::Place::single, 0}), 0);
  EXPECT_EQ(tags.id_of({}), 1);
  EXPECT_EQ(tags.id_of({data::Place::single, 1}), 2);
  EXPECT_EQ(tags.id_of({data::Place::end, 1}), -1);
}

}  // namespace
}  // namespace tamis::tasks
