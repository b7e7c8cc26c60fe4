// From a problem to its few kernels. The runtime and the warmer both ask here, so what one stored
// the other finds.
#pragma once

#include <ck_jit/types.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "codegen/gemm/kernel.hpp"
#include "codegen/gemm/shortlist.hpp"

namespace ck_jit::codegen {

/// The problems that share a signature: they differ only in what a launch may change.
///
/// Each dynamic size is cut into eleven bands. A bucket is one band of each. It has a few kernels,
/// each right for every size, and a launch picks one of them for its sizes, batch and card.
class GemmFamily {
 public:
  /// Checks the problem.
  GemmFamily(Target target, const GemmProblem& problem, Card card);
  GemmFamily(const Target& target, const GemmProblem& problem)
      : GemmFamily(target, problem, target.leading_card()) {}

  // These six run on every call: they allocate nothing, and take unresolved problems.

  /// Equal for the problems that contains() takes.
  static std::uint64_t hash(const GemmProblem& problem);
  /// May be false for a problem that spells the same signature another way.
  bool contains(const GemmProblem& problem) const;
  /// Checks a launch of a contained problem, and fills `call`. False if D is empty.
  bool bind(const GemmProblem& problem, const ck_jit_gemm_args& args, GemmParams& call) const;
  int bucket_of(const GemmParams& call) const;
  /// The same, with an automatic size taken as the problem's own.
  int planned_bucket(const GemmProblem& problem, const GemmParams& call) const;
  /// Refuses a bound launch whose outputs share memory with its inputs, or with each other.
  void check_overlap(const GemmParams& call) const;

  const Target& target() const { return target_; }
  const Signature& signature() const { return signature_; }

  /// The problem's sizes as the signature has them: m and n swap for a column-major D.
  Sizes oriented(Sizes sizes) const;

  int bucket_count() const;
  /// The buckets of a contained problem's ranges. An automatic size counts as its own value.
  std::vector<int> buckets(const GemmProblem& problem) const;
  /// The first and the last of those, which tell the rest.
  std::pair<int, int> corner_buckets(const GemmProblem& problem) const;
  /// The largest sizes of a contained problem within a bucket, as the signature orients them.
  Sizes largest_sizes(const GemmProblem& problem, int bucket) const;
  /// Spells the signature and the bucket: what a tuning result is stored under.
  std::string bucket_name(int bucket) const;

  /// What is pre-warmed: the kernels of the problem's buckets, each once, usual_kernel() first.
  std::vector<GemmKernel> for_every_card(const GemmProblem& problem) const;
  /// They are the same on every card, and ranked on this one for the bucket's largest sizes.
  std::vector<GemmKernel> kernels(int bucket) const;
  GemmKernel kernel(int bucket) const { return kernels(bucket).front(); }
  /// The fastest of those for a contained problem's own sizes and batch.
  GemmKernel usual_kernel(const GemmProblem& problem) const;
  /// kernel(), and then every other that fits, by the cost model's estimate for this card.
  std::vector<GemmKernel> candidates(int bucket) const;
  /// Takes every call, and serves all families with these types, layouts and this epilogue.
  GemmKernel generic_kernel() const;

 private:
  std::shared_ptr<const Shortlist> shortlist() const;
  std::vector<GemmKernel> ranked(const std::vector<Tile>& tiles, const Sizes& sizes,
                                 std::int64_t members) const;

  Target target_;
  Card card_;
  GemmProblem spelling_;
  Signature written_;  // before it was transposed
  Signature signature_;
  bool transposed_ = false;
  mutable std::shared_ptr<const Shortlist> shortlist_;  // made when it is first needed
};

/// Every kernel that any launch of the problem can ask for on any card, each once: that of its
/// own sizes first, and the generic one last.
std::vector<GemmKernel> list_kernels(const Target& target, const GemmProblem& problem);

}  // namespace ck_jit::codegen
