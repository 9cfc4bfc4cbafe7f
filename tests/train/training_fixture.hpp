// A tiny model, rows that it can learn, and the options of a short run.
#pragma once

#include <gmock/gmock.h>

#include "support/tiny_model.hpp"
#include "tamis/tamis.hpp"

namespace tamis::test {

using testing::HasSubstr;

// Asks to stop the nth time that it is asked.
class Stopper : public Observer {
 public:
  explicit Stopper(int polls) : polls_(polls) {}
  bool stop_requested() override { return --polls_ == 0; }

 private:
  int polls_;
};

class Training : public testing::Test {
 public:
  std::string weights() const { return read_file(options.out / "model.safetensors"); }

  void interrupt(int polls) {
    Stopper stopper(polls);
    TrainOptions stopped = options;
    stopped.observer = &stopper;
    EXPECT_THROW(train(stopped), Interrupted);
  }

  Scratch scratch;
  TrainOptions options{.model = write_tiny_model(scratch),
                       .data = {write_tiny_rows(scratch, 32)},
                       .valid = write_tiny_rows(scratch, 60, 1),
                       .out = scratch.path() / "out",
                       .epochs = 4,
                       .batch_size = 8,
                       .learning_rate = 0.02,
                       .runtime = {.threads = 1}};
};

}  // namespace tamis::test
