// Joining the ranks that a launcher has started.
#include "tamis/cluster.hpp"

#include <cstdlib>

#include "cluster/launch.hpp"
#include "cluster/team.hpp"

namespace tamis {

std::unique_ptr<Cluster> Cluster::join() {
  constexpr const char* kGpus = "CUDA_VISIBLE_DEVICES";
  const std::optional<cluster::Launch> launch = cluster::find_launch();
  if (!launch) return nullptr;
  setenv(kGpus, cluster::own_gpu(std::getenv(kGpus), launch->local_rank).c_str(), /*overwrite=*/1);
  return std::make_unique<Cluster>(std::make_unique<cluster::Team>(cluster::open_mpi(*launch)));
}

Cluster::Cluster(std::unique_ptr<cluster::Team> team) : team_(std::move(team)) {}
Cluster::~Cluster() = default;

int Cluster::rank() const { return team_->rank(); }
int Cluster::size() const { return team_->size(); }
bool Cluster::speaks() const { return team_->speaks(); }
void Cluster::together(const std::function<void()>& work) { team_->together(work); }

}  // namespace tamis
