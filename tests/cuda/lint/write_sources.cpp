// Writes NVIDIA kernels that between them use every template, for tools/lint.
#include <fmt/format.h>

#include <fstream>

#include "codegen/gemm/family.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "tests/cuda/samples.hpp"

int main(int count, char** arguments) try {
  using namespace ck_jit;
  if (count != 2) throw std::invalid_argument("usage: write-nvidia-sources FOLDER");
  int written = 0;
  const auto write = [&](const char* target, const std::string& problem) {
    std::ofstream file(fmt::format("{}/{}.cu", arguments[1], written++));
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file << list_kernels(codegen::parse_target(target), codegen::from_text(problem))
                .front()
                .source()
                .text;
  };
  for (const char* fields : test::kHopperProblems) {
    for (const char* sizes : {"m=4096; n=4096; k=4096", "m=8; n=64; k=65536"})
      write("sm_90", fmt::format("{}; {}", sizes, fields));
  }
  write("sm_80", "m=4096; n=4096; k=4096; dtype=bf16");
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
