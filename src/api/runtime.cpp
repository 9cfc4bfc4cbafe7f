#include "api/runtime.hpp"

#include <cstdlib>

#include "backend/conformance/suite.hpp"
#include "backend/cpu/cpu_backend.hpp"
#include "backend/cuda/module.hpp"
#include "backend/reference/reference_backend.hpp"
#include "base/limits.hpp"
#include "base/notes.hpp"
#include "hub/resolve.hpp"
#include "tamis/observer.hpp"
#include "tamis/system.hpp"

namespace tamis {
namespace {

constexpr int kMostThreads = 1024;

int thread_count(const RuntimeOptions& options) {
  if (options.threads < 0 || options.threads > kMostThreads)
    refuse("@threads must be from 1 to {}", kMostThreads);
  return options.threads > 0 ? options.threads : usable_cores();
}

// Of an environment variable that has two values. Empty if it is not set.
std::string_view either(const char* variable, std::string_view one, std::string_view other) {
  const char* value = std::getenv(variable);
  const std::string_view name = value != nullptr ? value : "";
  if (!name.empty() && name != one && name != other)
    refuse("{} is {}, and must be {} or {}", variable, in_quotes(name), one, other);
  return name;
}

MatmulSource matmuls_from_environment() {
  const std::string_view name = either("TAMIS_PRODUCTS", "own", "onednn");
  return name.empty() ? MatmulSource::automatic : name == "own" ? MatmulSource::own : MatmulSource::onednn;
}

cuda::Options gpu_options(Precision precision) {
  if (precision == Precision::int16)
    refuse("@precision int16 is for the processor; on a GPU use bf16 or auto");
  return {.operand = precision == Precision::f32 ? DType::f32 : DType::bf16,
          // Plain until the other has passed on a real GPU.
          .tensor_attention = either("TAMIS_CUDA_ATTENTION", "plain", "tensor") == "tensor",
          .graphs = either("TAMIS_CUDA_GRAPHS", "on", "off") != "off"};
}

// Null if there is no module, or no GPU that will do. A machine with no sign of one is told nothing.
std::unique_ptr<Backend> gpu_if_present(const cuda::Options& options, Observer* observer = nullptr) {
  try {
    return cuda::worth_trying() ? cuda::load_backend(options) : nullptr;
  } catch (const InputError& error) {
    note(observer, "running on the processor: {}", error.message());
    return nullptr;
  }
}

std::unique_ptr<Backend> trusted_gpu(const cuda::Options& options, Observer* observer) {
  MarkedText fault("");
  try {
    std::unique_ptr<Backend> gpu = gpu_if_present(options, observer);
    if (gpu) fault = MarkedText::plain(conformance::first_quick_failure(*gpu));
    if (fault.marked().empty()) return gpu;
  } catch (const Error& error) {
    fault = error.message();
  }
  warn(observer, "running on the processor, since the CUDA device failed its check: {}", fault);
  return nullptr;
}

}  // namespace

std::vector<std::unique_ptr<Backend>> every_form(const RuntimeOptions& options, ThreadPool& pool) {
  if (options.device == Device::reference)
    refuse("the reference is what the others are checked against; give @device cpu or cuda");
  const bool on_gpu =
      options.device == Device::cuda ||
      (options.device == Device::automatic && options.precision != Precision::int16 && gpu_if_present({}));
  std::vector<std::unique_ptr<Backend>> forms;
  for (const Precision precision : {Precision::f32, Precision::bf16, Precision::int16}) {
    // int8 is among the cases of each.
    const bool any = options.precision == Precision::automatic || options.precision == Precision::int8;
    const bool lacking =
        on_gpu ? precision == Precision::int16 : precision == Precision::bf16 && !cpu_has_bf16();
    if (any ? lacking : precision != options.precision) continue;
    if (!on_gpu) {
      forms.push_back(make_cpu_backend(pool, {precision, matmuls_from_environment()}));
      continue;
    }
    cuda::Options gpu = gpu_options(precision);
    for (const bool tensor_attention : {false, true}) {
      gpu.tensor_attention = tensor_attention;
      if (!tensor_attention || precision == Precision::bf16) forms.push_back(cuda::load_backend(gpu));
    }
  }
  return forms;
}

Runtime::Runtime(const RuntimeOptions& options, Observer* observer, Precision preferred)
    : pool(thread_count(options)) {
  if (options.device == Device::reference) {
    if (options.precision == Precision::bf16) refuse("the reference device has no @precision bf16");
    if (options.precision == Precision::int16) refuse("the reference device has no @precision int16");
    backend = make_reference_backend();
  } else if (options.device == Device::cuda) {
    backend = cuda::load_backend(gpu_options(options.precision));
  } else if (options.device == Device::automatic && options.precision != Precision::int8 &&
             options.precision != Precision::int16) {
    backend = trusted_gpu(gpu_options(options.precision), observer);
  } else if (options.device == Device::automatic && cuda::worth_trying()) {
    note(observer, "running on the processor, since {} is made for it",
         options.precision == Precision::int8 ? "int8" : "int16");
  }
  if (backend) return;
  const bool open =
      options.precision == Precision::automatic && (preferred != Precision::bf16 || cpu_has_bf16());
  backend = make_cpu_backend(pool, {open ? preferred : options.precision, matmuls_from_environment()});
}

const char* version() { return TAMIS_VERSION; }

SystemInfo describe_system(const RuntimeOptions& options) { return describe_system(options, nullptr); }

SystemInfo describe_system(const RuntimeOptions& options, Observer* observer) {
  const Runtime runtime(options, observer);
  return {.device = std::string(options.device == Device::reference ? "reference"
                                                                    : runtime.backend->traits().device),
          .precision = options.precision == Precision::int8 ? "int8" : runtime.backend->precision_name(),
          .kernels = runtime.backend->description(),
          .threads = runtime.pool.size(),
          .hub_cache = hub::settings_from_environment().cache};
}

}  // namespace tamis
