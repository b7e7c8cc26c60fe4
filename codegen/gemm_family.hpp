// From a problem to its few kernels. The runtime and the warmer both ask here, so what one stored
// the other finds.
#pragma once

#include <ck_jit/types.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/gemm_kernel.hpp"

namespace ck_jit::codegen {

/// The problems that share a signature: they differ only in what a launch may change.
///
/// Each dynamic size is cut into eleven bands. A cell is one band of each, and has one kernel,
/// which is right for every size and fastest within the cell.
class GemmFamily {
 public:
  /// Checks the problem.
  GemmFamily(Target target, const GemmProblem& problem);

  // These four run on every call: they allocate nothing, and take unresolved problems.

  /// Equal for the problems that contains() takes.
  static std::uint64_t hash(const GemmProblem& problem);
  /// May be false for a problem that spells the same signature another way.
  bool contains(const GemmProblem& problem) const;
  /// Checks a launch of a contained problem, and fills `call`. False if D is empty.
  bool bind(const GemmProblem& problem, const ck_jit_gemm_args& args, GemmParams& call) const;
  int cell_of(const GemmParams& call) const;

  const Target& target() const { return target_; }
  const Signature& signature() const { return signature_; }

  /// The problem's sizes as the signature has them: m and n swap for a column-major D.
  Sizes oriented(Sizes sizes) const;

  int cell_count() const;
  /// The cells of a contained problem's ranges. An automatic size counts as its own value.
  std::vector<int> cells(const GemmProblem& problem) const;
  /// The largest sizes of a contained problem within a cell, as the signature orients them.
  Sizes largest_sizes(const GemmProblem& problem, int cell) const;
  /// Spells the signature and the cell: what a tuning result is stored under.
  std::string cell_name(int cell) const;

  /// The cell's kernels by the cost model's estimate, the fastest first.
  std::vector<GemmKernel> candidates(int cell) const;
  /// The first of candidates(). Neighbouring cells often share it.
  GemmKernel kernel(int cell) const;
  /// Takes every call, and serves all families with these types, layouts and this epilogue.
  GemmKernel generic_kernel() const;

 private:
  Target target_;
  GemmProblem spelling_;
  Signature written_;  // before it was transposed
  Signature signature_;
  bool transposed_ = false;
};

/// Whether a batched call is better run by the generic kernel: a cell's own was chosen to fill the
/// device with one product, and its tile may be small.
bool prefers_generic(const GemmKernel& special, const GemmKernel& generic, const GemmParams& call,
                     int compute_units);

/// Every kernel that any launch of the problem can ask for, each once, the generic one last.
std::vector<GemmKernel> list_kernels(const Target& target, const GemmProblem& problem);

}  // namespace ck_jit::codegen
