// Every operand of one product, as the host describes it.
#pragma once

#include <ck_jit/types.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/common/expression.hpp"
#include "src/check/judge.hpp"
#include "src/check/reference.hpp"

namespace ck_jit::check {

/// How far each pointer lies past the start of its allocation, in elements (for u4, in words).
struct Offsets {
  std::int64_t a = 0, b = 0, c = 0, d = 0;
  std::int64_t operands = 0;  // the epilogue's
  std::int64_t scales = 0;
};

struct GemmTrialOptions {
  std::int64_t m = unset, n = unset, k = unset;  // of the launch; unset: the problem's
  double alpha = 1;                              // 0: A and B are null
  double beta = 0;                               // 0: C is all NaN
  std::uint64_t seed = 1;
  Offsets offsets;
  bool c_is_d = false;
  bool null_c = false;  // with a beta of 0, spares C's memory

  bool device_scalars = false;       // the epilogue's scalars lie in device memory
  bool varying_operands = false;     // its scalars and vectors differ by batch member and group
  std::int64_t operand_padding = 0;  // added to the leading dimension of its matrices

  std::vector<std::int32_t> group_offsets;  // empty: seeded, uneven, some groups without rows

  std::int64_t budget = Sampling().budget;
};

struct GemmOperands final : Operands {
  GemmOperands(const GemmProblem& problem, const GemmTrialOptions& options);

  const void* upload(DeviceCopy& copy) const override;
  std::vector<Output> outputs() const override;
  void bound(const Sample& sample, const Expect& expect) const override;
  std::vector<std::int64_t> sizes() const override { return {launched.m, launched.n, launched.k}; }
  std::string remark() const override;
  /// The numbers that a column of B stands for, after its zero points and scales. `out` has their
  /// count.
  void load_column(const Place& place, std::int64_t column, std::vector<double>& out) const;
  /// What a kernel may give for the sum of the products.
  Interval dot(const std::vector<double>& row, const std::vector<double>& column,
               const Leeway& leeway) const;
  // These two count B only for the groups that have rows.
  codegen::Work work(const codegen::Problem& problem) const override;
  double share_touched() const override;

  /// The values that beta multiplies.
  const Tensor& addend() const { return options.c_is_d ? d : c; }

  GemmTrialOptions options;
  /// The resolved problem at the launch's sizes, with every leading dimension and stride spelt
  /// out: what another library needs to run the same product.
  GemmProblem launched;
  codegen::Expression epilogue;
  std::vector<std::int32_t> group_offsets;  // {0, m} for a product without groups
  /// The same, but {0, m} for groups along k too.
  std::vector<std::int64_t> row_sections() const;

  Tensor a, b, c, d;
  Tensor a_scale, b_scale, b_zero;
  std::vector<Tensor> named;  // one for each of epilogue.operands
};

/// The C++ form of a launch struct that GemmOperands::upload() gave.
const GemmArgs& gemm_args(const void* args);

}  // namespace ck_jit::check
