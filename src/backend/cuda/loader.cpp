// Finds the module and opens it. This is the only file of the folder that is part of the library itself.
#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <span>

#include "backend/cuda/module.hpp"
#include "base/joined.hpp"
#include "tamis/error.hpp"

namespace tamis::cuda {
namespace {

// Beside the program or library that holds this code, where it is installed, or on the library path.
constexpr std::array kModulePlaces = {"$ORIGIN/libtamis-cuda.so", "$ORIGIN/../lib/libtamis-cuda.so",
                                      "libtamis-cuda.so"};

// Where pip puts PyTorch's cuBLASLt, seen from Tamis's Python package. A process has one library of a name,
// the first that it loads. PyTorch needs its own release of this one, and any will do for the module.
constexpr std::array kPipsCublasLt = {"$ORIGIN/../nvidia/cu13/lib/libcublasLt.so.13",
                                      "$ORIGIN/../nvidia/cublas/lib/libcublasLt.so.12"};

const char* named_module() {
  const char* path = std::getenv("TAMIS_CUDA_MODULE");
  return path != nullptr && *path != '\0' ? path : nullptr;
}

// Nothing is ever closed: CUDA's runtime has threads of its own.
void* open_library(const char* file) { return dlopen(file, RTLD_NOW | RTLD_LOCAL); }

// Null, with the `reason`, if none will open.
void* find_entry(std::string& reason) {
  for (const char* file : kPipsCublasLt) open_library(file);
  const char* named = named_module();
  for (const char* file : named != nullptr ? std::span<const char* const>(&named, 1)
                                           : std::span<const char* const>(kModulePlaces)) {
    void* module = open_library(file);
    if (void* entry = module != nullptr ? dlsym(module, "tamis_cuda_backend") : nullptr) return entry;
    reason = dlerror();
    // It is there, and lacks a library of NVIDIA's.
    if (reason.find("libtamis-cuda.so") == std::string::npos) break;
  }
  return nullptr;
}

}  // namespace

bool worth_trying() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const bool hidden = visible != nullptr && (*visible == '\0' || *visible == '-');
  return named_module() != nullptr || (!hidden && open_library("libcuda.so.1") != nullptr);
}

std::unique_ptr<Backend> load_backend(const Options& options) {
  std::string reason;
  void* entry = find_entry(reason);
  if (entry == nullptr) {
    throw InputError(
        MarkedText(joined("the CUDA module cannot be loaded (", MarkedText::plain(reason).marked(),
                          "); build Tamis with the CUDA toolkit installed, or give @device cpu")));
  }
  return std::unique_ptr<Backend>(
      reinterpret_cast<decltype(&tamis_cuda_backend)>(entry)(TAMIS_VERSION, options));
}

}  // namespace tamis::cuda
