#include "train/teamwork.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include "base/errors.hpp"
#include "train/identity.hpp"
#include "train/learner.hpp"

namespace tamis::training {

void agree_on_time(const TrainOptions& options) {
  cluster::Team* team = team_of(options);
  if (team == nullptr) return;
  const std::vector<std::string> times = team->exchange(options.time);
  if (std::ranges::count(times, times.front()) < team->size())
    refuse("the ranks differ in @time; give every rank the same files and options");
}

void agree_on_run(const Job& job, const std::string& run, Backend& backend) {
  cluster::Team* team = team_of(job.options);
  if (team == nullptr) return;
  Json own = Json::parse(run);
  own[flag_of("device")] = backend.traits().device;
  // The default differs between processors.
  own[flag_of("precision")] = backend.precision_name();
  own[flag_of("token_budget")] = token_budget(job, backend);
  const std::vector<std::string> runs = team->exchange(own.dump());
  for (int rank = 1; rank < team->size(); ++rank) {
    if (const auto difference = first_difference(runs[0], runs[rank], "rank 0")) {
      refuse(
          "{} differs from rank 0 in {}: it has {}, and rank 0 has {}; give every rank the same files and "
          "options",
          team->name_of(rank), difference->what, difference->second, difference->first);
    }
  }
  if (backend.traits().device == "cuda") team->use_gpus();
}

Stored<float> score_together(const TrainOptions& options, const infer::TokenRows& rows, const Scorer& score) {
  cluster::Team* team = team_of(options);
  if (team == nullptr) return score(rows);
  const Index each = std::max<Index>(1, ceil_div(std::ssize(rows.ids()), team->size()));
  RowList own;
  Index before = 0;
  for (std::size_t row = 0; row < rows.size(); before += rows.tokens(row++)) {
    if (before / each == team->rank()) own.push_back(row);
  }
  Stored<float> logits;
  bool stopped = false;
  try {
    logits = score(rows.subset(own));
  } catch (const Interrupted&) {
    stopped = true;
  }
  if (team->any(stopped)) throw Interrupted("interrupted");
  // In pieces, since an exchange holds all that it carries in memory.
  constexpr std::size_t kPiece = 1U << 20U;
  Stored<float> all;
  for (int rank = 0; rank < team->size(); ++rank) {
    for (std::size_t sent = 0;; sent += kPiece) {
      const std::size_t count = rank == team->rank() ? std::min(kPiece, logits.size() - sent) : 0;
      const std::vector<float> piece = team->gather(logits.view(sent, count));
      all.append(piece);
      if (piece.size() < kPiece) break;
    }
  }
  return all;
}

void spread_state(cluster::Team& team, Progress& progress, const Optimizer& optimizer) {
  const std::string leaders = team.exchange(team.leads() ? pack_progress(progress, optimizer) : "").front();
  if (!team.leads()) progress = unpack_progress(leaders, optimizer);
  // A sum to which only the leader brings anything.
  Backend& backend = optimizer.backend();
  team.summing([&] {
    for (const Optimizer::Entry& entry : optimizer.entries()) {
      for (const Matrix& matrix : {entry.tensor->parameter.value, entry.first_moment, entry.second_moment}) {
        if (!team.leads()) backend.zero(matrix);
        backend.finish();
        team.adder().start({&matrix, 1});
      }
    }
    team.adder().finish();
  });
  optimizer.refresh_operand_copies();
}

}  // namespace tamis::training
