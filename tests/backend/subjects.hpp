// Every configuration of the CPU back end that this processor can run.
#pragma once

#include <memory>
#include <vector>

#include "backend/cpu/cpu_backend.hpp"

namespace tamis::test {

inline std::vector<std::unique_ptr<Backend>> cpu_backends(ThreadPool& pool, DType operand) {
  std::vector<std::unique_ptr<Backend>> all;
  const Precision precision = operand == DType::bf16  ? Precision::bf16
                              : operand == DType::i16 ? Precision::int16
                                                      : Precision::f32;
  all.push_back(make_cpu_backend(pool, {precision, MatmulSource::own}));
  if (operand != DType::i16) all.push_back(make_cpu_backend(pool, {precision, MatmulSource::onednn}));
  if (operand == DType::bf16) return all;
  all.push_back(make_cpu_backend(pool, {precision, MatmulSource::own, cpu::Isa::avx2}));
  all.push_back(make_cpu_backend(pool, {precision, MatmulSource::own, cpu::Isa::portable}));
  return all;
}

}  // namespace tamis::test
