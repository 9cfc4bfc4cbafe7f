// Dealing rows and GPUs to ranks. tests/parity/test_cluster.py runs real ones.
#include <gmock/gmock.h>

#include <algorithm>

#include "base/random.hpp"
#include "cluster/balance.hpp"
#include "cluster/launch.hpp"

namespace tamis::cluster {
namespace {

TEST(Deal, GoesByTokensAndNotByRows) {
  std::vector<Index> loads(2);
  EXPECT_THAT(deal(std::vector<Index>{10, 30, 10, 10}, loads), testing::ElementsAre(1, 0, 1, 1));
  EXPECT_THAT(loads, testing::ElementsAre(30, 30));
}

TEST(Deal, LeavesNoRankMoreThanOneRowAhead) {
  for (int ranks = 1; ranks <= 64; ++ranks) {
    std::vector<Index> tokens(40);
    for (std::size_t row = 0; row < tokens.size(); ++row)
      tokens[row] = 1 + static_cast<Index>(RandomKey(ranks).fork(row).uniform() * 100);
    std::vector<Index> loads(ranks);
    std::vector<Index> dealt(ranks);
    const std::vector<int> owners = deal(tokens, loads);
    for (std::size_t row = 0; row < tokens.size(); ++row) dealt.at(owners[row]) += tokens[row];
    EXPECT_EQ(dealt, loads);
    EXPECT_LE(std::ranges::max(loads) - std::ranges::min(loads), std::ranges::max(tokens));
  }
}

TEST(OwnGpu, IsThatOfTheLocalRank) {
  EXPECT_EQ(own_gpu(nullptr, 3), "3");
  EXPECT_EQ(own_gpu("4,GPU-8f,6", 1), "GPU-8f");
  EXPECT_EQ(own_gpu("5", 3), "5");
  EXPECT_EQ(own_gpu("0,1", 2), "");
  EXPECT_EQ(own_gpu("", 0), "");
}

}  // namespace
}  // namespace tamis::cluster
