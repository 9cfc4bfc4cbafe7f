// The calls that train or write a model.
#include "tamis/train.hpp"

#include "api/runtime.hpp"
#include "compress/distill.hpp"
#include "compress/quantize.hpp"
#include "convert/convert.hpp"
#include "tamis/error.hpp"
#include "train/audit.hpp"
#include "train/run.hpp"

namespace tamis {
namespace {

template <class Work>
auto with_runtime(const RuntimeOptions& options, Observer* observer, const Work& work) {
  Runtime runtime(options, observer);
  try {
    return work(*runtime.backend, runtime.pool);
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error(error.what());
  }
}

}  // namespace

TrainResult train(const TrainOptions& options) {
  return with_runtime(options.runtime, options.observer,
                      [&](auto&... parts) { return training::run(options, parts...); });
}

AuditResult audit(const AuditOptions& options) {
  return with_runtime(options.training.runtime, options.training.observer,
                      [&](auto&... parts) { return training::run_audit(options, parts...); });
}

QuantizeResult quantize(const QuantizeOptions& options) {
  RuntimeOptions runtime = options.load.runtime;
  if (runtime.device == Device::cuda)
    throw InputError(
        "int8 weights are fitted on the processor, so leave out --device cuda; the result runs on a card "
        "too");
  if (runtime.device == Device::automatic) runtime.device = Device::cpu;
  return with_runtime(runtime, nullptr,
                      [&](auto&... parts) { return compress::run_quantize(options, parts...); });
}

ConvertResult convert(const ConvertOptions& options) {
  return with_runtime({.precision = Precision::f32, .device = Device::cpu, .threads = options.threads},
                      nullptr, [&](auto&... parts) { return conversion::run_convert(options, parts...); });
}

DistillResult distill(const DistillOptions& options) {
  return with_runtime(options.training.runtime, options.training.observer,
                      [&](auto&... parts) { return compress::run_distill(options, parts...); });
}

}  // namespace tamis
