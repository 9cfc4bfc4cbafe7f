// What a way of connecting ranks must be able to do. Each is a module, so that Tamis runs without its
// library.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/matrix.hpp"

namespace tamis::cluster {

// Adds matrices up over the ranks, in place. Every rank makes the same calls, and ends with the same bits.
class Adder {
 public:
  virtual ~Adder() = default;

  // Returns at once. The matrices are f32 with no gaps between their rows, and are left alone until finish().
  virtual void start(std::span<const Matrix> bucket) = 0;
  virtual void finish() = 0;

  // Lets go of the matrices without waiting for the other ranks. Nothing can be sent afterwards.
  virtual void abandon() noexcept = 0;
};

// For the host's memory. Its destructor waits for the other ranks, or after abandon() ends them.
class Transport : public Adder {
 public:
  virtual int rank() const = 0;
  virtual int size() const = 0;

  // Every rank's bytes, in rank order. Not between start() and finish().
  virtual std::vector<std::string> gather(std::string_view own) = 0;
};

}  // namespace tamis::cluster

// What the modules export. The caller owns the result, which is null if it is of another release.
extern "C" {
__attribute__((visibility("default"))) tamis::cluster::Transport* tamis_mpi_transport(const char* release);
__attribute__((visibility("default"))) tamis::cluster::Adder* tamis_nccl_adder(
    const char* release, tamis::cluster::Transport& transport);
}
