// For the tests of one main loop: its kernels, and the instructions of their innermost loops.
#pragma once

#include <algorithm>
#include <sstream>
#include <string>
#include <vector>

#include "codegen/gemm/main_loop.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "tests/kernels/rig.hpp"

namespace ck_jit::test {

/// Every kernel that the loop offers for the problem, whatever the cost model makes of it.
inline std::vector<codegen::GemmKernel> kernels_of(const codegen::MainLoop& loop,
                                                   const codegen::Target& target,
                                                   const GemmProblem& problem) {
  const codegen::Signature signature = codegen::GemmFamily(target, problem).signature();
  std::vector<codegen::GemmKernel> kernels;
  for (const codegen::Tile& tile : loop.tiles(target, signature, codegen::Menu::full))
    kernels.push_back({target, signature, tile});
  return kernels;
}

/// What the cost model ranks first for the problem's own sizes and batch.
inline codegen::GemmKernel fastest_kernel(const codegen::Target& target, const GemmProblem& p) {
  const codegen::GemmFamily family(target, p);
  const auto seconds = [&](const codegen::GemmKernel& kernel) {
    return kernel.seconds(family.oriented({p.m, p.n, p.k}), p.batch, target.hardware.compute_units);
  };
  const std::vector<codegen::GemmKernel> listed = family.for_every_card(p);
  return *std::min_element(listed.begin(), listed.end(),
                           [&](const auto& x, const auto& y) { return seconds(x) < seconds(y); });
}

/// The instructions of a disassembly, each with its operands.
struct Listing {
  std::vector<std::string> lines;

  int count(std::string_view prefix) const {
    return static_cast<int>(std::count_if(
        lines.begin(), lines.end(), [&](const auto& line) { return line.rfind(prefix, 0) == 0; }));
  }
  int matrix() const { return count("v_mfma") + count("v_wmma"); }
  /// A dual instruction counts twice.
  int valu() const { return count("v_") + count("v_dual") - matrix(); }
};

/// The shortest loop that multiplies.
inline Listing innermost_loop(const std::string& disassembly) {
  std::vector<std::string> addresses, lines;
  Listing best;
  std::istringstream all(disassembly);
  for (std::string text; std::getline(all, text);) {
    std::istringstream words(text);
    std::string address, line;
    if (text.rfind("  ", 0) != 0 || !std::getline(words >> address >> std::ws, line)) continue;
    addresses.push_back(address), lines.push_back(line);
    constexpr std::string_view kTarget = "; to ";
    const std::size_t at = line.find(kTarget);
    if (at == std::string::npos) continue;
    const auto start =
        std::find(addresses.begin(), addresses.end(), line.substr(at + kTarget.size()));
    const Listing loop = {{lines.begin() + (start - addresses.begin()), lines.end()}};
    if (loop.matrix() > 0 && (best.lines.empty() || loop.lines.size() < best.lines.size()))
      best = loop;
  }
  return best;
}

}  // namespace ck_jit::test
