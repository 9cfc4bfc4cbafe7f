// GradientComputer on several ranks. The batch is cut into the passes that one process would make, and a
// round of them is dealt out by tokens, so that --fast picks the same rows with any number of ranks.

#include "cluster/balance.hpp"
#include "train/gradients.hpp"
#include "train/shortcuts.hpp"

namespace tamis::training {

GradientComputer::Result GradientComputer::compute_shared(std::span<const std::size_t> rows, RandomKey key,
                                                          std::optional<double> typical, Reducer& reducer) {
  cluster::Team& team = reducer.team();
  const double scale = loss_scale(rows);
  const std::vector<Pass> passes = passes_of(rows);
  const Index rounds = ceil_div(std::ssize(passes), team.size());
  std::vector<Index> loads(team.size());
  Result own;
  bool computed = false;
  team.summing([&] {
    for (Index round = 0; round < rounds; ++round) {
      const Index first = std::ssize(passes) * round / rounds;
      const auto dealt = std::span(passes).subspan(first, std::ssize(passes) * (round + 1) / rounds - first);
      const Pass all(dealt.front().begin(), dealt.back().end());
      std::vector<Index> lengths;
      for (const std::size_t row : all) lengths.push_back(rows_.tokens.tokens(row));
      const std::vector<int> owners = cluster::deal(lengths, loads);
      std::vector<std::size_t> mine;
      for (std::size_t i = 0; i < all.size(); ++i) {
        if (owners[i] == team.rank()) mine.push_back(all[i]);
      }

      std::vector<double> sizes;
      Tensor logits = score(mine, key, scale, typical.has_value(), own, sizes);
      if (typical && drop_rows(pick_together(dealt, owners, sizes, *typical, key, team)) && !shares_.empty())
        logits = forward(key);
      tape_.replay().stop();
      if (shares_.empty()) continue;
      if (round + 1 == rounds) reducer.send_early();
      backward(logits, /*accumulate=*/computed);
      computed = true;
    }
    reducer.finish(rows_.tokens, rows, computed);
  });
  own.tokens = loads[team.rank()];
  Result total;
  for (const Result& part : team.gather<Result>({&own, 1})) {
    total.loss += part.loss;
    total.tokens += part.tokens;
    total.squared_sizes += part.squared_sizes;
  }
  return total;
}

// The weights of this rank's rows.
std::vector<float> GradientComputer::pick_together(std::span<const Pass> passes, std::span<const int> owners,
                                                   std::span<const double> own_sizes, double typical,
                                                   RandomKey key, cluster::Team& team) {
  const std::vector<double> by_rank = team.gather(own_sizes);
  std::vector<double> sizes(owners.size());
  for (int rank = 0, next = 0; rank < team.size(); ++rank) {
    for (std::size_t row = 0; row < owners.size(); ++row) {
      if (owners[row] == rank) sizes[row] = by_rank[next++];
    }
  }
  std::vector<float> weights;
  for (std::size_t row = 0; const Pass pass : passes) {
    for (const float weight :
         sample_rows(std::span(sizes).subspan(row, pass.size()), typical, picking_key(key, pass))) {
      if (owners[row++] == team.rank()) weights.push_back(weight);
    }
  }
  return weights;
}

}  // namespace tamis::training
