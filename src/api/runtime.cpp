#include "api/runtime.hpp"

#include <cstdlib>

#include "backend/cpu/cpu_backend.hpp"
#include "backend/reference/reference_backend.hpp"
#include "base/cores.hpp"
#include "base/errors.hpp"
#include "hub/resolve.hpp"
#include "tamis/system.hpp"

namespace tamis {
namespace {

constexpr int kMostThreads = 1024;

int thread_count(const RuntimeOptions& options) {
  if (options.threads < 0 || options.threads > kMostThreads)
    refuse("--threads must be from 1 to {}", kMostThreads);
  return options.threads > 0 ? options.threads : usable_cores();
}

Products products_from_environment() {
  const char* value = std::getenv("TAMIS_PRODUCTS");
  const std::string_view name = value != nullptr ? value : "";
  if (name.empty()) return Products::automatic;
  if (name != "own" && name != "onednn")
    refuse("TAMIS_PRODUCTS is {}, and must be own or onednn", in_quotes(name));
  return name == "own" ? Products::own : Products::onednn;
}

}  // namespace

Runtime::Runtime(const RuntimeOptions& options) : pool(thread_count(options)) {
  if (options.device != Device::reference) {
    backend = make_cpu_backend(pool, {options.precision, products_from_environment()});
    return;
  }
  if (options.precision == Precision::bf16) refuse("the reference device has no --precision bf16");
  backend = make_reference_backend();
}

const char* version() { return TAMIS_VERSION; }

SystemInfo describe_system(const RuntimeOptions& options) {
  const Runtime runtime(options);
  return {.device = options.device == Device::reference ? "reference" : "cpu",
          .precision = options.precision == Precision::int8             ? "int8"
                       : runtime.backend->operand_type() == DType::bf16 ? "bf16"
                                                                        : "f32",
          .kernels = runtime.backend->description(),
          .threads = runtime.pool.size(),
          .hub_cache = hub::cache_folder()};
}

}  // namespace tamis
