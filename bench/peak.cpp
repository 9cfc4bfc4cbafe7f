// The processor's peak arithmetic, from loops of independent multiply-adds that touch no memory. Prints
// operations a second as JSON. Usage: tamis-peak THREADS avx512|avx2 [bf16] [vnni]
#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr int kRounds = 1'000'000;
constexpr int kSums = 12;  // enough to hide the latency of two units

// Repeats INSTRUCTIONS, in which \i is the number of a sum, with zeros in every register.
#define TAMIS_LOOP(INSTRUCTIONS)                                                                            \
  [] {                                                                                                      \
    int left = kRounds;                                                                                     \
    asm volatile("vzeroall\n1:\n.irp i,0,1,2,3,4,5,6,7,8,9,10,11\n" INSTRUCTIONS                            \
                 "\n.endr\ndec %0\njnz 1b\nvzeroupper"                                                      \
                 : "+r"(left)                                                                               \
                 :                                                                                          \
                 : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
                   "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "cc");                                      \
  }

// The median of several bursts, as the benchmarks take medians too.
double operations_per_second(int threads, int products_per_sum, void (*loop)()) {
  constexpr int kLoopsPerBurst = 20;
  std::vector<double> seconds(9);
  for (double& burst : seconds) {
    const auto started = std::chrono::steady_clock::now();
    std::vector<std::thread> workers(threads);
    for (std::thread& worker : workers) {
      worker = std::thread([loop] {
        for (int i = 0; i < kLoopsPerBurst; ++i) loop();
      });
    }
    for (std::thread& worker : workers) worker.join();
    burst = std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  }
  std::sort(seconds.begin(), seconds.end());
  return 2.0 * products_per_sum * kSums * kRounds * kLoopsPerBurst * threads / seconds[seconds.size() / 2];
}

}  // namespace

int main(int count, char** words) {
  const std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.size() < 2) return 2;
  const auto has = [&](const char* word) { return std::count(arguments.begin(), arguments.end(), word) > 0; };
  const char* before = "{";
  const auto print = [&](const char* name, int products_per_sum, void (*loop)()) {
    std::cout << before << '"' << name
              << "\": " << operations_per_second(std::stoi(arguments[0]), products_per_sum, loop);
    before = ", ";
  };
  if (has("avx512")) {
    print("f32", 16, TAMIS_LOOP("vfmadd231ps %%zmm14, %%zmm15, %%zmm\\i"));
  } else {
    print("f32", 8, TAMIS_LOOP("vfmadd231ps %%ymm14, %%ymm15, %%ymm\\i"));
  }
  if (has("bf16")) print("bf16", 32, TAMIS_LOOP("vdpbf16ps %%zmm14, %%zmm15, %%zmm\\i"));
  if (!has("vnni")) {
    print("int16", 16, TAMIS_LOOP("vpmaddwd %%ymm14, %%ymm15, %%ymm13; vpaddd %%ymm13, %%ymm\\i, %%ymm\\i"));
    print("int8", 32,
          TAMIS_LOOP("vpmaddubsw %%ymm14, %%ymm15, %%ymm13; vpmaddwd %%ymm14, %%ymm13, %%ymm13;"
                     "vpaddd %%ymm13, %%ymm\\i, %%ymm\\i"));
  } else if (has("avx512")) {
    print("int16", 32, TAMIS_LOOP("vpdpwssd %%zmm14, %%zmm15, %%zmm\\i"));
    print("int8", 64, TAMIS_LOOP("vpdpbusd %%zmm14, %%zmm15, %%zmm\\i"));
  } else {
    print("int16", 16, TAMIS_LOOP("%{vex%} vpdpwssd %%ymm14, %%ymm15, %%ymm\\i"));
    print("int8", 32, TAMIS_LOOP("%{vex%} vpdpbusd %%ymm14, %%ymm15, %%ymm\\i"));
  }
  std::cout << "}\n";
}
