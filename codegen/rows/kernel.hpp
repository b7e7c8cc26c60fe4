// One code object of a row operation, and its launches.
#pragma once

#include "codegen/rows/schedule.hpp"
#include "codegen/rows/source.hpp"

namespace ck_jit::codegen::rows {

class RowKernel : public Kernel {
 public:
  RowKernel(Signature signature, Blueprint blueprint, Target target);

  std::size_t workspace_bound(std::int64_t m, std::int64_t n, Card card) const;

  const Operation& operation() const override { return operation_of(signature_.traits->op); }
  const Target& target() const override { return target_; }
  std::string name() const override { return signature_.name() + "_" + blueprint_.variant; }
  std::string variant() const override { return blueprint_.variant; }
  Source source() const override { return source_of(signature_, blueprint_, target_, name()); }
  std::vector<Figure> figures(const Problem& problem, Card card) const override;

  bool accepts(const Call& call) const override;
  double seconds(const Call& call) const override;
  std::size_t workspace_bytes(const Call& call) const override;
  bool workspace_is_optional(const Call& /*call*/) const override { return true; }
  void launch(Call& call, Launcher& launcher) const override;

 private:
  Schedule schedule(const Call& call, bool has_workspace) const;
  Grid grid(std::int64_t blocks, std::int64_t depth, int threads, int lds_bytes) const;

  Signature signature_;
  Blueprint blueprint_;
  Target target_;
  Entries entries_;
};

}  // namespace ck_jit::codegen::rows
