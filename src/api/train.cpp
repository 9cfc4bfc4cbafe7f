// The calls that train or write a model.
#include "tamis/train.hpp"

#include <algorithm>

#include "api/runtime.hpp"
#include "base/errors.hpp"
#include "base/limits.hpp"
#include "compress/compress.hpp"
#include "convert/convert.hpp"
#include "model/cascade_folder.hpp"
#include "tamis/error.hpp"
#include "tamis/system.hpp"
#include "train/run.hpp"
#include "train/teamwork.hpp"

namespace tamis {
namespace {

template <class Work>
auto with_runtime(const RuntimeOptions& options, Observer* observer, const Work& work,
                  Precision preferred = Precision::automatic) {
  Runtime runtime(options, observer, preferred);
  try {
    return work(*runtime.backend, runtime.pool);
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error(error.what());
  }
}

// What takes the place of an automatic precision, for the run in `out`.
Precision preferred_precision(const fs::path& out, const TrainOptions& options) {
  const Precision begun_in = training::precision_begun_in(out, options);
  cluster::Team* team = training::team_of(options);
  if (team == nullptr || begun_in != Precision::automatic) return begun_in;
  // Ranks must agree, and every processor has f32.
  const auto defaults = team->exchange(describe_system({.device = Device::cpu, .threads = 1}).precision);
  return std::ranges::count(defaults, defaults.front()) == team->size() ? begun_in : Precision::f32;
}

template <class Result, class Work>
Result on_every_rank(const fs::path& out, const TrainOptions& options, const Work& work) {
  cluster::Team* team = training::team_of(options);
  RuntimeOptions runtime = options.runtime;
  const auto run = [&] {
    return with_runtime(runtime, options.observer, work, preferred_precision(out, options));
  };
  if (team == nullptr) return run();
  if (runtime.threads == 0) runtime.threads = std::max(1, usable_cores() / team->sharers());
  Result result;
  team->together([&] { result = run(); });
  return result;
}

}  // namespace

TrainResult train(const TrainOptions& options) {
  return on_every_rank<TrainResult>(options.out, options,
                                    [&](auto&... parts) { return training::run(options, parts...); });
}

AuditResult audit(const AuditOptions& options) {
  if (options.training.cluster != nullptr)
    throw InputError("audit does not run on several ranks; start it without mpirun or srun");
  return with_runtime(options.training.runtime, options.training.observer,
                      [&](auto&... parts) { return training::run_audit(options, parts...); });
}

CalibrateResult calibrate(const CalibrateOptions& options) {
  return with_runtime(options.load.runtime, options.load.observer,
                      [&](auto&... parts) { return training::run_calibrate(options, parts...); });
}

QuantizeResult quantize(const QuantizeOptions& options) {
  RuntimeOptions runtime = options.load.runtime;
  if (runtime.device == Device::cuda)
    refuse(
        "int8 weights are fitted on the processor, so leave out @device cuda; the result runs on a GPU too");
  if (runtime.device == Device::automatic) runtime.device = Device::cpu;
  return with_runtime(runtime, nullptr,
                      [&](auto&... parts) { return compress::run_quantize(options, parts...); });
}

ConvertResult convert(const ConvertOptions& options) {
  return with_runtime({.precision = Precision::f32, .device = Device::cpu, .threads = options.threads},
                      nullptr, [&](auto&... parts) { return conversion::run_convert(options, parts...); });
}

DistillResult distill(const DistillOptions& options) {
  const fs::path& out = options.training.out;
  return on_every_rank<DistillResult>(
      options.cascade ? out / model::kStudentFolder : out, options.training,
      [&](auto&... parts) { return compress::run_distill(options, parts...); });
}

}  // namespace tamis
