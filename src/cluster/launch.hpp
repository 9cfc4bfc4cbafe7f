// What mpirun or srun has told this process, and the modules that connect it to the others.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cluster/transport.hpp"

namespace tamis::cluster {

struct Launch {
  int ranks = 0;
  int local_rank = 0;     // among those on this machine that see the same GPUs
  bool wired = true;      // false: srun was not asked to connect its tasks
  bool confined = false;  // srun has given each task GPUs that the others cannot see
};

// Absent unless a launcher has started several ranks.
std::optional<Launch> find_launch();

// What CUDA_VISIBLE_DEVICES, which may be null, must become for a rank to see its own GPU and no other.
std::string own_gpu(const char* visible, int local_rank);

std::unique_ptr<Transport> open_mpi(const Launch& launch);

// Finding it is apart from calling it, as only the call needs the other ranks.
decltype(&tamis_nccl_adder) find_nccl();

}  // namespace tamis::cluster
