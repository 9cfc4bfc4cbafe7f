// The innermost loops on 64-bit ARM. The integer ones give the same sums as those of x86.
#pragma once

#include "backend/cpu/kernels.hpp"

namespace tamis::cpu::neon {

// For any core.
void multiply_f32(const Strip& strip);
void multiply_int8(const Strip& strip);
void multiply_int16(const Strip& strip);

void multiply_by_udot(const Strip& strip);    // int8, with Processor::dotprod
void multiply_by_usmmla(const Strip& strip);  // int8, with Processor::i8mm
void multiply_by_bfmmla(const Strip& strip);  // with Processor::bf16

}  // namespace tamis::cpu::neon
