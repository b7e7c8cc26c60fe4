// One code object of attention, and its launches.
#pragma once

#include "codegen/attention/arguments.hpp"
#include "codegen/attention/source.hpp"

namespace ck_jit::codegen::attention {

class AttentionKernel : public Kernel {
 public:
  AttentionKernel(Signature signature, Blueprint blueprint, Target target);

  /// Covers every launch.
  std::size_t workspace_bound(Card card) const;

  const Operation& operation() const override { return operation_of(signature_.op); }
  const Target& target() const override { return target_; }
  std::string name() const override { return signature_.name() + "_" + variant(); }
  std::string variant() const override { return blueprint_.variant(); }
  Source source() const override { return source_of(signature_, blueprint_, target_, name()); }
  std::vector<Figure> figures(const Problem& problem, Card card) const override;

  bool accepts(const Call& call) const override;
  double seconds(const Call& call) const override;
  std::size_t workspace_bytes(const Call& call) const override;
  bool workspace_is_optional(const Call& /*call*/) const override { return true; }
  void launch(Call& call, Launcher& launcher) const override;

 private:
  /// What decides a forward pass's grid.
  struct Sizes {
    std::int64_t batch, kv_heads, rows, keys;  // the last two of one sequence
  };

  static Sizes sizes_of(const Params& p);
  std::int64_t blocks_of(const Sizes& sizes) const;
  int splits_of(const Sizes& sizes, Card card) const;
  std::size_t bytes_for(std::int64_t part_rows) const;
  void place_parts(Params& p, std::uint64_t start) const;
  void launch_pass(int pass, Call& call, std::uint64_t counter, Launcher& launcher) const;
  void launch_grid(int entry, std::int64_t blocks, int threads, int lds_bytes, const Params& p,
                   Launcher& launcher) const;

  Signature signature_;
  Blueprint blueprint_;
  Target target_;
};

}  // namespace ck_jit::codegen::attention
