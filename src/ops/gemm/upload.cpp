// From a product's operands to its launch struct.
#include "src/ops/gemm/operands.hpp"

namespace ck_jit::check {
namespace {

struct BothForms : ck_jit_gemm_args {
  GemmArgs cpp;
};

/// Gives a device array of one pointer for each batch member.
void* upload_members(DeviceCopy& copy, const Tensor& tensor) {
  if (copy.upload(tensor) == nullptr) return nullptr;
  std::vector<void*> pointers;
  for (std::int64_t outer = 0; outer < tensor.geometry().outer.count; ++outer) {
    for (std::int64_t inner = 0; inner < tensor.geometry().inner.count; ++inner) {
      pointers.push_back(copy.address(tensor, {outer, inner, 0}));
    }
  }
  return static_cast<void*>(copy.upload(pointers));
}

Operand upload_named(DeviceCopy& copy, const Tensor& tensor,
                     const codegen::ExpressionOperand& described, const GemmTrialOptions& options) {
  const codegen::Indexing indexing = described.indexing;
  if (indexing == codegen::Indexing::scalar && !described.output && !options.device_scalars) {
    return scalar(tensor.name().c_str(), tensor.at({}, 0, 0));
  }
  Operand result = operand(tensor.name().c_str(), copy.upload(tensor));
  const Geometry& g = tensor.geometry();
  if (indexing == codegen::Indexing::matrix) {
    if (options.operand_padding != 0) result.ld = g.ld;
  } else if (options.varying_operands) {
    result.stride = g.inner.stride, result.outer_stride = g.outer.stride;
    result.group_stride = g.group.stride;
  }
  return result;
}

}  // namespace

const void* GemmOperands::upload(DeviceCopy& copy) const {
  const auto matrix = [&](const Tensor& tensor) {
    return launched.pointer_arrays ? upload_members(copy, tensor) : copy.upload(tensor);
  };
  BothForms& forms = copy.keep(BothForms{});
  GemmArgs& args = forms.cpp;
  args.a = matrix(a);
  args.b = matrix(b);
  args.d = matrix(d);
  args.c = options.c_is_d ? args.d : matrix(c);
  args.alpha = options.alpha, args.beta = options.beta;
  args.m = options.m, args.n = options.n, args.k = options.k;

  args.a_scale = copy.upload(a_scale);
  args.b_scale = copy.upload(b_scale);
  args.b_zero = copy.upload(b_zero);
  args.a_scale_count = a_scale.geometry().elements_in_use();
  args.b_scale_count = b_scale.geometry().elements_in_use();
  if (launched.groups.grouping != Grouping::none) args.group_offsets = copy.upload(group_offsets);
  for (std::size_t i = 0; i < named.size(); ++i) {
    args.operands.push_back(upload_named(copy, named[i], epilogue.operands[i], options));
  }
  ck_jit_gemm_args& in_c = forms;
  in_c = detail::to_c(args);
  return &in_c;
}

const GemmArgs& gemm_args(const void* args) {
  return static_cast<const BothForms*>(static_cast<const ck_jit_gemm_args*>(args))->cpp;
}

}  // namespace ck_jit::check
