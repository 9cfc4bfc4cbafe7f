#include "tamis/train.hpp"

#include "api/runtime.hpp"
#include "tamis/error.hpp"
#include "train/run.hpp"

namespace tamis {

TrainResult train(const TrainOptions& options) {
  Runtime runtime(options.runtime);
  try {
    return training::run(options, *runtime.backend, runtime.pool);
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error(error.what());
  }
}

}  // namespace tamis
