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
  std::size_t workspace_bytes(const Call& call) const override;
  bool workspace_is_optional() const override { return true; }
  void launch(Call& call, Launcher& launcher) const override;

 private:
  /// What decides a forward pass's grid.
  struct Sizes {
    std::int64_t batch, kv_heads, rows, keys;  // the last two of one sequence
  };

  static Sizes sizes_of(const Params& p);
  std::int64_t blocks_of(const Sizes& sizes) const;
  int splits_of(const Sizes& sizes, Card card) const;
  std::size_t bytes_of_parts(std::int64_t rows) const;
  void place_parts(Params& p, void* workspace) const;
  void launch_pass(int pass, Params& p, Launcher& launcher) const;
  void launch_grid(int entry, std::int64_t blocks, int threads, int lds_bytes, const Params& p,
                   Launcher& launcher) const;

  Signature signature_;
  Blueprint blueprint_;
  Target target_;
};

}  // namespace ck_jit::codegen::attention
