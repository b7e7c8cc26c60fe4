#include "codegen/conv/problem.hpp"

#include <algorithm>
#include <functional>

#include "codegen/common/dtype.hpp"
#include "codegen/conv/family.hpp"
#include "codegen/conv/problem_text.hpp"

namespace ck_jit::codegen::conv {
namespace {

// The numbers that the kernels depend on.
auto key_of(const Description& p) {
  std::array<int64_t, 30> key = {p.op,         p.dtype,         p.w_dtype,      p.out_dtype,
                                 p.dims,       p.in_channels,   p.out_channels, p.groups,
                                 p.transposed, p.channels_last, p.w_layout,     p.math};
  auto* next = key.begin() + 12;
  for (const int64_t* each :
       {p.kernel, p.stride, p.dilation, p.padding_before, p.padding_after, p.output_padding}) {
    next = std::copy_n(each, std::clamp(p.dims, 0, kAxes), next);
  }
  return key;
}

}  // namespace

ConvProblem::ConvProblem(const Description& description) : description_(description) {
  if (description_.epilogue == nullptr) description_.epilogue = "";
  OperandTypes(description).check_names();
}

std::shared_ptr<const ConvProblem> ConvProblem::owning(const Description& description) {
  const auto problem = std::make_shared<ConvProblem>(description);
  Description& own = problem->description_;
  problem->text_ = std::make_shared<OwnedText>(own, own.epilogue);
  return problem;
}

bool ConvProblem::shares_kernels_with(const ConvProblem& other) const {
  const Description &x = description_, &y = other.description_;
  return key_of(x) == key_of(y) && std::string_view(x.epilogue) == y.epilogue &&
         OperandTypes(x) == OperandTypes(y);
}

std::uint64_t ConvProblem::family_hash() const {
  std::uint64_t hash = std::hash<std::string_view>()(description_.epilogue);
  for (const int64_t value : key_of(description_)) hash = mix_hash(hash, value);
  return hash;
}

Fields ConvProblem::fields() const { return write_problem(description_); }

FamilyPtr ConvProblem::family(const Target& target, Card card) const {
  return make_family(owning(description_), target, card);
}

Work ConvProblem::work() const {
  const Layer layer = layer_of(description_);
  const Extent e = layer.extent(description_.batch, description_.size);
  const auto real = [](int64_t x) { return static_cast<double>(x); };
  const double x = real(e.images * volume(e.x)) * real(layer.groups * layer.x_channels);
  const double y = real(e.images * volume(e.y)) * real(layer.groups * layer.y_channels);
  const double filter = real(layer.x_channels * layer.taps());
  const double w = filter * real(layer.groups * layer.y_channels);
  const double result = layer.sums_pixels() ? w : layer.is_backward() ? x : y;
  return {2 * y * filter, (x + y + w - result) * real(bytes_of(layer.dtype)) +
                              result * real(bytes_of(layer.result_dtype))};
}

ProblemPtr ConvProblem::as_launched(const void* args) const {
  const auto& x = *static_cast<const ck_jit_conv_args*>(args);
  Description p = description_;
  if (x.batch != unset) p.batch = x.batch;
  for (int i = 0; i < kAxes; ++i) {
    if (x.size[i] != unset) p.size[i] = x.size[i];
  }
  return owning(p);
}

ProblemPtr ConvProblem::at_largest() const {
  Description p = description_;
  p.batch = largest(p.batch, p.batch_range);
  return owning(p);
}

}  // namespace ck_jit::codegen::conv
