// AMX's instructions. They are alone in their object file, so that a test can link others.
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/cpu/multiply_tiles.hpp"

namespace tamis::cpu {

#ifdef __x86_64__
namespace {

// In assembly: GCC's intrinsics do not tell it what memory they read, and take no template's constant.
struct Amx {
  static void configure(const TileConfig& config) { asm volatile("ldtilecfg %0" : : "m"(config)); }
  static void release() { asm volatile("tilerelease"); }

  template <int kTile>
  static void zero() {
    asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
  }

  template <int kTile>
  static void load(const void* source, Index stride) {
    asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(source), "r"(stride), "i"(kTile) : "memory");
  }

  template <int kTile>
  static void store(void* target, Index stride) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(target), "r"(stride), "i"(kTile) : "memory");
  }

  // Unsigned `left` by signed `right`.
  template <int kSums, int kLeft, int kRight>
  static void multiply_add() {
    asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kLeft), "i"(kRight));
  }
};

// Linux ends a process that uses tiles without asking. The answer holds for all its threads and their forks.
bool tiles_are_permitted() {
  constexpr long kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM, which older headers lack
  constexpr long kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}

}  // namespace
#endif

TileKernel int8_tile_kernel([[maybe_unused]] const Processor& processor) {
#ifdef __x86_64__
  if (processor.amx && tiles_are_permitted()) return TileMatmul<Amx>::multiply;
#endif
  return nullptr;
}

}  // namespace tamis::cpu
