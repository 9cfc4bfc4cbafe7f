// Dealing rows and GPUs to ranks. tests/parity/test_cluster.py runs real ones.
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <map>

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

// The GPU of the third task on a machine, and whether it is confined.
std::pair<std::string, bool> third_task(std::map<std::string, std::string> variables) {
  variables.insert({{"SLURM_STEP_NUM_TASKS", "4"}, {"SLURM_LOCALID", "2"}});
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), /*overwrite=*/1);
  const Launch launch = find_launch().value();
  for (const auto& [name, value] : variables) unsetenv(name.c_str());
  return {own_gpu(variables.at("CUDA_VISIBLE_DEVICES").c_str(), launch.local_rank), launch.confined};
}

TEST(OwnGpu, IsTheFirstOfThoseThatSrunGaveTheTask) {
  using testing::Pair;
  const std::string visible = "CUDA_VISIBLE_DEVICES";
  EXPECT_THAT(third_task({{"SLURM_GPUS_PER_TASK", "1"}, {visible, "0"}}), Pair("0", true));
  EXPECT_THAT(third_task({{"SLURM_GPUS_PER_TASK", "a100:2"}, {visible, "4,5"}}), Pair("4", true));
  EXPECT_THAT(third_task({{"SLURM_TRES_PER_TASK", "cpu=4,gres/gpu=2"}, {visible, "0,1"}}), Pair("0", true));
  EXPECT_THAT(third_task({{"SLURM_TRES_PER_TASK", "cpu=4"}, {visible, "0,1,2,3"}}), Pair("2", false));
  // --gpu-bind=none; and mpirun within one task.
  EXPECT_THAT(third_task({{"SLURM_GPUS_PER_TASK", "1"}, {visible, "0,1,2,3"}}), Pair("2", false));
  EXPECT_THAT(third_task({{"SLURM_GPUS_PER_TASK", "4"},
                          {visible, "0,1,2,3"},
                          {"OMPI_COMM_WORLD_SIZE", "4"},
                          {"OMPI_COMM_WORLD_LOCAL_RANK", "3"}}),
              Pair("3", false));
}

}  // namespace
}  // namespace tamis::cluster
