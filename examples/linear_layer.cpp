// Runs the output projection of Llama 3 8B, y = x * W^T, on a few tokens, and checks the result.
#include <ck_jit/ck_jit.hpp>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "device_memory.hpp"

namespace {

using Bf16 = std::uint16_t;  // the upper half of a float

float to_float(Bf16 value) {
  const std::uint32_t bits = std::uint32_t{value} << 16;
  float result = 0;
  std::memcpy(&result, &bits, sizeof result);
  return result;
}

/// Of either sign, from 0.5 to 2 in size.
std::vector<Bf16> random_matrix(std::int64_t rows, std::int64_t columns) {
  std::mt19937 random(rows);
  std::vector<Bf16> values(rows * columns);
  for (Bf16& value : values) value = 0x3f00 | (random() & 0x80ff);
  return values;
}

std::int64_t count_wrong(const ck_jit::GemmProblem& p, const std::vector<Bf16>& x,
                         const std::vector<Bf16>& w, const std::vector<Bf16>& y) {
  std::int64_t wrong = 0;
  for (std::int64_t row = 0; row < p.m; ++row) {
    for (std::int64_t column = 0; column < p.n; ++column) {
      double sum = 0;
      for (std::int64_t i = 0; i < p.k; ++i) {
        sum += double{to_float(x[row * p.k + i])} * to_float(w[column * p.k + i]);
      }
      // bf16 keeps 8 bits of a sum that was taken in f32.
      const bool right =
          std::abs(to_float(y[row * p.n + column]) - sum) <= std::abs(sum) / 256 + 0.01;
      wrong += right ? 0 : 1;
    }
  }
  return wrong;
}

/// ck_jit never falls back to sim by itself. Gives the device's name, or nothing for the GPU.
std::string choose_device(ck_jit::Context& context, const ck_jit::GemmProblem& problem) {
  const char* chosen = std::getenv("CK_JIT_DEVICE");
  if (chosen != nullptr && std::strncmp(chosen, "sim:", 4) == 0) return chosen;
  try {
    ck_jit::prefetch(context, {problem});  // opens the driver
    return "";
  } catch (const ck_jit::Error& error) {
    if (error.status() != ck_jit::Status::no_device) throw;
    std::cout << "There is no GPU here.\n";
    context = ck_jit::Context{{"device", "sim:gfx942"}};
    return "sim:gfx942";
  }
}

}  // namespace

int main() try {
  ck_jit::GemmProblem problem;
  problem.m = 7, problem.n = 4096, problem.k = 4096;
  problem.a = {ck_jit::DType::bf16, ck_jit::Layout::row_major};
  problem.b = {ck_jit::DType::bf16, ck_jit::Layout::col_major};
  problem.d = {ck_jit::DType::bf16, ck_jit::Layout::row_major};

  ck_jit::Context context;
  const std::string sim = choose_device(context, problem);
  std::cout << (sim.empty() ? "Running on the GPU.\n"
                            : "Running on " + sim + ": the GPU's kernel source, on the CPU.\n");

  std::vector<Bf16> x = random_matrix(problem.m, problem.k);
  std::vector<Bf16> w = random_matrix(problem.n, problem.k);
  std::vector<Bf16> y(problem.m * problem.n);
  const DeviceMemory memory(!sim.empty());
  ck_jit::GemmArgs args;
  args.a = memory.upload(x), args.b = memory.upload(w), args.d = memory.upload(y);

  const auto start = std::chrono::steady_clock::now();
  ck_jit::gemm(context, problem, args);
  memory.download(y, args.d);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  context.wait();
  const ck_jit::Counters counters = context.counters();
  const std::int64_t wrong = count_wrong(problem, x, w, y);
  std::cout << problem.m << " x " << problem.n << " x " << problem.k << " in bf16 took "
            << elapsed.count() << " s. Kernels compiled: " << counters.compiles
            << ", from the cache: " << counters.user_cache_hits + counters.system_cache_hits
            << ".\n"
            << y.size() - wrong << " of " << y.size() << " results are right.\n";
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << "linear_layer: " << error.what() << '\n';
  return EXIT_FAILURE;
}
