// A program around the CUDA module, which scripts/check-gpu.sh builds with the toolkit alone.
//
//   tamis-gpu check|quick                               the conformance suite, or its small cases
//   tamis-gpu train|predict FOLDER plain|tensor         a worker for bench/gpu.py: a round for each line
//   tamis-gpu gradients FOLDER plain|tensor OUT         one batch's, for bench/gpu_gradients.py
//   tamis-gpu nccl MODULE [RANK RANKS FOLDER]           loads the NCCL module; with a rank, checks its sums
#include <chrono>
#include <iostream>

#include "backend/conformance/suite.hpp"
#include "backend/cuda/module.hpp"
#include "nccl_check.hpp"
#include "workload.hpp"

namespace tamis::bench {
namespace {

bool conforms(bool quick) {
  bool passed = true;
  for (const cuda::Options options : {cuda::Options{DType::f32}, {DType::bf16}, {DType::bf16, true}}) {
    const std::unique_ptr<Backend> gpu = cuda::load_backend(options);
    int cases = 0;
    std::size_t failed = 0;
    for (const conformance::Group& group : conformance::groups()) {
      if (!group.applies_to(*gpu)) continue;
      const conformance::Outcome outcome = run_group(group, std::vector{gpu.get()}, quick);
      for (const std::string& failure : outcome.failures) std::cout << group.name << ", " << failure << '\n';
      cases += outcome.cases;
      failed += outcome.failures.size();
    }
    std::cout << (options.operand == DType::f32 ? "f32, " : "bf16, ") << gpu->description() << ": " << failed
              << " of " << cases << " cases failed" << std::endl;
    passed = passed && failed == 0;
  }
  return passed;
}

void serve(bool training, const std::string& folder, bool tensor_attention) {
  const std::unique_ptr<Backend> gpu = cuda::load_backend({DType::bf16, tensor_attention});
  Workload work(folder, *gpu, training);
  for (std::string request; std::getline(std::cin, request);) {
    const auto start = std::chrono::steady_clock::now();
    const double loss = training ? work.train() : 0;
    const std::vector<float> margins = training ? std::vector<float>() : work.predict();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::cout << R"({"seconds": )" << taken.count() << R"(, "tokens": )" << work.tokens() << R"(, "loss": )"
              << loss << R"(, "margins": [)";
    for (std::size_t row = 0; row < margins.size(); ++row) std::cout << (row > 0 ? "," : "") << margins[row];
    std::cout << "]}" << std::endl;
  }
}

}  // namespace
}  // namespace tamis::bench

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  try {
    if (words.size() == 1 && (words[0] == "check" || words[0] == "quick"))
      return tamis::bench::conforms(words[0] == "quick") ? 0 : 1;
    if ((words.size() == 2 || words.size() == 5) && words[0] == "nccl") {
      const auto open = tamis::bench::load_nccl(words[1]);
      if (words.size() == 5)
        tamis::bench::check_sums(open, std::stoi(words[2]), std::stoi(words[3]), words[4]);
      return 0;
    }
    if (words.size() == 4 && words[0] == "gradients") {
      const auto gpu = tamis::cuda::load_backend({tamis::DType::bf16, words[2] == "tensor"});
      tamis::bench::Workload(words[1], *gpu, /*training=*/true, /*dropout=*/0).write_gradients(words[3]);
      return 0;
    }
    if (words.size() != 3) throw std::runtime_error("see bench/gpu/main.cpp for the arguments");
    tamis::bench::serve(words[0] == "train", words[1], words[2] == "tensor");
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "tamis-gpu: " << error.what() << '\n';
    return 1;
  }
}
