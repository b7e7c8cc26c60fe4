// Seeded tensors for one launch of a convolution, and what its result may be.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/conv/layer.hpp"
#include "src/check/reference.hpp"

namespace ck_jit::check {

struct ConvTrialOptions {
  std::int64_t batch = unset;           // unset: the problem's
  std::vector<std::int64_t> size = {};  // of x; empty likewise
  std::int64_t offset = 0;              // elements by which each tensor is misaligned
  std::int64_t padding = 0;             // elements after each pixel or plane of the activations
  bool other_layout = false;            // the tensors lie otherwise than the problem says
  std::uint64_t seed = 1;
};

/// Each tensor is a batch of matrices of pixels by channels. The filters' pixels are their taps.
class ConvOperands : public Operands {
 public:
  ConvOperands(const codegen::Problem& problem, const ConvTrialOptions& options);

  const void* upload(DeviceCopy& copy) const override;
  std::vector<Output> outputs() const override;
  void bound(const Sample& sample, const Expect& expect) const override;
  std::vector<std::int64_t> sizes() const override;
  std::string remark() const override;

 private:
  struct Sum;

  const Tensor& result() const;
  /// The place of x that a tap of y's pixel reads, or -1.
  std::int64_t read_by(std::int64_t pixel, std::int64_t tap) const;
  /// The pixel of y whose tap reads this place of x, or -1.
  std::int64_t reader_of(std::int64_t place, std::int64_t tap) const;
  Sum sum_at(std::int64_t member, std::int64_t row, std::int64_t channel) const;

  codegen::conv::Layer layer_;
  codegen::conv::Extent extent_;
  ConvTrialOptions options_;
  Tensor x_, w_, y_;  // as the layer names them
  std::vector<Tensor> named_;
};

}  // namespace ck_jit::check
