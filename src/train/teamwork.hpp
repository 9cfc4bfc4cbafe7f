// What the ranks of a run do together, apart from its steps. A single process passes straight through each.
#pragma once

#include <functional>

#include "cluster/team.hpp"
#include "tamis/cluster.hpp"
#include "train/job.hpp"
#include "train/state.hpp"

namespace tamis::training {

inline cluster::Team* team_of(const TrainOptions& options) {
  return options.cluster != nullptr ? &options.cluster->team() : nullptr;
}

inline int ranks_of(const TrainOptions& options) {
  return options.cluster != nullptr ? team_of(options)->size() : 1;
}

// Only the leader reads and writes --out, so the machines need share no disk.
inline bool leads(const TrainOptions& options) {
  return options.cluster == nullptr || team_of(options)->leads();
}

// Whether it holds on any rank.
inline bool anywhere(const TrainOptions& options, bool here) {
  return options.cluster != nullptr ? team_of(options)->any(here) : here;
}

// The leader's values, on every rank.
template <class T>
std::vector<T> leaders(const TrainOptions& options, const std::vector<T>& own) {
  if (options.cluster == nullptr) return own;
  return team_of(options)->gather<T>(leads(options) ? std::span(own) : std::span<const T>());
}

// Refuses ranks with different time limits, which would make different calls before agree_on_run.
void agree_on_time(const TrainOptions& options);

// Refuses unless every rank has the same `run`, from describe_run, and cuts a batch into the same passes.
void agree_on_run(const Job& job, const std::string& run, Backend& backend);

// score(rows), with each rank taking its share of them.
using Scorer = std::function<Stored<float>(const infer::TokenRows& rows)>;
Stored<float> score_together(const TrainOptions& options, const infer::TokenRows& rows, const Scorer& score);

// Gives the other ranks the state that the leader has restored.
void spread_state(cluster::Team& team, Progress& progress, const Optimizer& optimizer);

}  // namespace tamis::training
