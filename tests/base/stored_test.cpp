#include "base/stored.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

#include "base/random.hpp"
#include "tamis/error.hpp"

namespace tamis {
namespace {

using ::testing::ElementsAre;

constexpr std::size_t kPastTheHeap = Store::kResidentBytes / sizeof(std::uint64_t) + 1000;

std::size_t resident_file_bytes() {
  std::ifstream status("/proc/self/status");
  std::size_t total = 0;
  for (std::string word; status >> word;) {
    std::size_t kilobytes = 0;
    if ((word == "RssFile:" || word == "RssShmem:") && status >> kilobytes) total += 1024 * kilobytes;
  }
  return total;
}

TEST(Stored, KeepsItsItemsAsItMovesToAFile) {
  Stored<std::uint64_t> items;
  for (std::uint64_t i = 0; i < kPastTheHeap; ++i) items.push_back(3 * i);
  items.grow(kPastTheHeap);
  ASSERT_EQ(items.size(), 2 * kPastTheHeap);
  for (std::uint64_t draw = 0; draw < 2000; ++draw) {
    const std::size_t i = RandomKey(draw).below(items.size());
    ASSERT_EQ(items[i], i < kPastTheHeap ? 3 * i : 0);
  }
}

TEST(Stored, ACopyIsNotChangedWithTheOriginal) {
  Stored<int> original{1, 2};
  const Stored<int> copy = original;
  original.edit(0) = 7;
  original.push_back(3);
  EXPECT_THAT(original, ElementsAre(7, 2, 3));
  EXPECT_THAT(copy, ElementsAre(1, 2));
}

TEST(Stored, LittleOfALargeListIsResident) {
  constexpr std::size_t kBytes = 16 * Store::kResidentBytes;
  const std::size_t before = resident_file_bytes();
  auto items = Stored<char>::zeros(kBytes);
  for (std::size_t i = 0; i < kBytes; i += 4096) items.edit(i) = 1;
  EXPECT_LT(resident_file_bytes(), before + kBytes / 4);
  std::size_t sum = 0;
  for (std::uint64_t draw = 0; draw < 5000; ++draw)
    sum += items.view(RandomKey(draw).below(kBytes / 4096) * 4096, 1)[0] == 1 ? 1 : 0;
  EXPECT_EQ(sum, 5000U);
  EXPECT_LT(resident_file_bytes(), before + kBytes / 4);
}

TEST(Stored, WantOfRoomNamesTheWayOutAndLosesNothing) {
  Stored<char> items{'a'};
  EXPECT_THAT([&] { items.reserve(std::size_t{1} << 60U); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("set TMPDIR to a folder with room")));
  EXPECT_THAT(items, ElementsAre('a'));
}

TEST(Ragged, GivesEachListAndAnySubset) {
  const StoredStrings strings(std::vector<std::string>{"", "ab", "", "cde"});
  EXPECT_THAT(strings, ElementsAre("", "ab", "", "cde"));
  EXPECT_EQ(strings.copy<std::string>(3), "cde");
  EXPECT_EQ(strings.copy<std::string>(0), "");
  EXPECT_THAT(strings.subset({3, 0, 3}), ElementsAre("cde", "", "cde"));
  EXPECT_THAT(strings.subset({1}, 2), ElementsAre("", "cde"));
}

}  // namespace
}  // namespace tamis
