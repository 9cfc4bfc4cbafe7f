// The tuned CPU back end.
#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "backend/cpu/kernels.hpp"
#include "base/thread_pool.hpp"
#include "tamis/options.hpp"

namespace tamis {

// Who computes the dense layers' matmuls.
enum class MatmulSource {
  automatic,  // oneDNN where it has the better instructions (AMX, or a processor without AVX2), else ours
  own,
  onednn,
};

struct CpuOptions {
  Precision precision = Precision::automatic;
  MatmulSource matmuls = MatmulSource::automatic;
  cpu::Isa limit = cpu::Isa::best;
};

bool cpu_has_bf16();

// Refuses bf16 where the processor lacks it.
std::unique_ptr<Backend> make_cpu_backend(ThreadPool& pool, const CpuOptions& options);

}  // namespace tamis
