// Seeded tensors for one launch of a row operation.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "codegen/rows/tensors.hpp"
#include "src/check/reference.hpp"

namespace ck_jit::check {

struct RowTrialOptions {
  std::int64_t m = unset, n = unset;  // unset: the problem's
  std::int64_t offset = 0;            // elements by which each tensor is misaligned
  std::int64_t padding = 0;           // elements between rows
  double mean = 0;                    // of x, whose deviation is 1
  bool optional_outputs = true;
  std::uint64_t seed = 1;
};

class RowOperands : public Operands {
 public:
  static constexpr double kEps = 1e-5;

  RowOperands(const codegen::Problem& problem, const RowTrialOptions& options);

  const codegen::rows::Signature& signature() const { return signature_; }
  std::int64_t m() const { return options_.m; }
  std::int64_t n() const { return options_.n; }
  /// By its name in the launch struct. Null if the launch has none.
  const Tensor* find(std::string_view name) const;
  /// The epilogue's operand `index`, whichever of the two indices it has.
  double operand(std::size_t index, std::int64_t row, std::int64_t column) const;

  const void* upload(DeviceCopy& copy) const override;
  std::vector<Output> outputs() const override;
  void bound(const Sample& sample, const Expect& expect) const override;
  std::vector<std::int64_t> sizes() const override { return {m(), n()}; }
  std::string remark() const override;

 private:
  struct Entry {
    codegen::rows::TensorSpec spec;
    Tensor tensor;
  };

  codegen::rows::Signature signature_;
  RowTrialOptions options_;
  std::vector<Entry> entries_;  // the epilogue's operands come last
};

}  // namespace ck_jit::check
