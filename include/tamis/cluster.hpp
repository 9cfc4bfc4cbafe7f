// Training on several ranks under mpirun or srun. docs/cluster.md describes it.
#pragma once

#include <functional>
#include <memory>

namespace tamis {

namespace cluster {
class Team;
}

// Given in TrainOptions, it makes train() and distill() one run over all the ranks. Only rank 0 writes, and
// only its result holds evaluations.
class Cluster {
 public:
  // Null, with nothing loaded, unless a launcher has started several ranks. Call it once, before starting
  // threads: it starts MPI, and narrows CUDA_VISIBLE_DEVICES to this rank's GPU.
  static std::unique_ptr<Cluster> join();

  explicit Cluster(std::unique_ptr<cluster::Team> team);
  // Waits for the other ranks; or, after a failure that they could not hear of, ends the job.
  ~Cluster();

  int rank() const;
  int size() const;
  // Whether this rank is the one to tell the user how the job ended. Ask after it has.
  bool speaks() const;

  // Calls `work`. If that throws on any rank, this throws the same error on all.
  void together(const std::function<void()>& work);

  cluster::Team& team() const { return *team_; }

 private:
  std::unique_ptr<cluster::Team> team_;
};

}  // namespace tamis
