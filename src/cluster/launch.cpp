#include "cluster/launch.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

#include "base/errors.hpp"

namespace tamis::cluster {
namespace {

struct Launcher {
  const char* ranks;
  const char* local_rank;
  bool always_wired;
};

// mpirun comes first, since inside a Slurm job it starts its daemons with srun. SLURM_NTASKS would not do: a
// batch script has it too. PMI_SIZE is from MPICH's or Intel's mpiexec, whose ranks must not each train
// alone.
constexpr std::array<Launcher, 3> kLaunchers{{{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", true},
                                              {"PMI_SIZE", "MPI_LOCALRANKID", true},
                                              {"SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", false}}};

std::optional<int> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  if (text == nullptr || *text == '\0') return std::nullopt;
  return static_cast<int>(std::strtol(text, nullptr, 10));
}

std::vector<std::string> items_in(const char* list) {
  std::vector<std::string> items;
  std::istringstream text(list != nullptr ? list : "");
  for (std::string item; std::getline(text, item, ',');) items.push_back(item);
  return items;
}

// --gpus-per-task gives "2" or "a100:2", and --tres-per-task such as "cpu=4,gres/gpu:a100=2". With
// --gpu-bind=none a task sees more GPUs than that: all of its machine's.
bool sees_only_its_tasks_gpus() {
  std::vector<std::string> asked = items_in(std::getenv("SLURM_GPUS_PER_TASK"));
  if (asked.empty()) {
    asked = items_in(std::getenv("SLURM_TRES_PER_TASK"));
    std::erase_if(asked,
                  [](const std::string& resource) { return resource.find("gpu") == std::string::npos; });
  }
  long count = 0;
  for (const std::string& kind : asked)
    count += std::max(1L, std::strtol(kind.c_str() + (kind.find_last_of(":=") + 1), nullptr, 10));
  return count > 0 && count == std::ssize(items_in(std::getenv("CUDA_VISIBLE_DEVICES")));
}

// Beside the program, where it is installed, or on the library path. Nothing is closed: both libraries have
// threads.
void* module_entry(const char* variable, const std::string& file, const char* symbol,
                   std::string_view library) {
  std::vector<std::string> places{"$ORIGIN/" + file, "$ORIGIN/../lib/" + file, file};
  if (const char* named = std::getenv(variable); named != nullptr && *named != '\0') places = {named};
  std::string reason;
  for (const std::string& place : places) {
    void* module = dlopen(place.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (void* entry = module != nullptr ? dlsym(module, symbol) : nullptr) return entry;
    reason = dlerror();
    // It is there, and lacks its library.
    if (reason.find(file) == std::string::npos) break;
  }
  refuse(
      "this is one of several ranks, and the {0} module cannot be loaded ({1}); build Tamis with {0} "
      "installed",
      library, reason);
}

}  // namespace

std::optional<Launch> find_launch() {
  if (number_in("TAMIS_CLUSTER") == 0) return std::nullopt;
  for (const Launcher& launcher : kLaunchers) {
    const std::optional<int> ranks = number_in(launcher.ranks);
    if (!ranks) continue;
    if (*ranks < 2) break;
    // mpirun's ranks inherit Slurm's variables, and share the GPUs of one task.
    const bool by_mpirun = number_in(launcher.local_rank) && launcher.always_wired;
    const bool wired = launcher.always_wired || number_in("PMIX_RANK") || number_in("PMI_RANK");
    if (!by_mpirun && sees_only_its_tasks_gpus()) return Launch{*ranks, 0, wired, /*confined=*/true};
    return Launch{*ranks, number_in(launcher.local_rank).value_or(number_in("SLURM_LOCALID").value_or(0)),
                  wired};
  }
  return std::nullopt;
}

std::string own_gpu(const char* visible, int local_rank) {
  if (visible == nullptr) return std::to_string(local_rank);
  const std::vector<std::string> gpus = items_in(visible);
  // The launcher has given each rank its own already.
  if (gpus.size() == 1) return gpus.front();
  return local_rank >= 0 && local_rank < std::ssize(gpus) ? gpus[local_rank] : "";
}

std::unique_ptr<Transport> open_mpi(const Launch& launch) {
  if (!launch.wired) {
    refuse("srun has started {} tasks with no link between them; give it --mpi=pmix, or set TAMIS_CLUSTER=0",
           launch.ranks);
  }
  // NCCL's two ways within a machine need each rank to see the other's GPU. This is before MPI has threads.
  for (const char* way : {"NCCL_P2P_DISABLE", "NCCL_SHM_DISABLE"}) {
    if (launch.confined) setenv(way, "1", /*overwrite=*/0);
  }
  const auto open = reinterpret_cast<decltype(&tamis_mpi_transport)>(
      module_entry("TAMIS_MPI_MODULE", "libtamis-mpi.so", "tamis_mpi_transport", "MPI"));
  std::unique_ptr<Transport> transport(open(TAMIS_VERSION));
  if (!transport) refuse("the MPI module is from another release of Tamis; build them together");
  if (transport->size() != launch.ranks) {
    refuse(
        "the launcher has started {} ranks and MPI sees {}; use the mpirun of the MPI that Tamis was built "
        "with",
        launch.ranks, transport->size());
  }
  return transport;
}

decltype(&tamis_nccl_adder) find_nccl() {
  return reinterpret_cast<decltype(&tamis_nccl_adder)>(
      module_entry("TAMIS_NCCL_MODULE", "libtamis-nccl.so", "tamis_nccl_adder", "NCCL"));
}

}  // namespace tamis::cluster
