// Checks one launch, and turns it into the kernels' argument. Nothing here allocates unless it
// fails.
#pragma once

#include "codegen/attention/tensors.hpp"

namespace ck_jit::codegen::attention {

/// What Call::params() holds.
struct Bound {
  Params params;
  bool is_plain;    // otherwise only the generic kernel takes its strides or its scale
  bool is_aligned;  // as NVIDIA's vector loads need
};

/// The batch, heads, tokens and columns of a tensor.
using Shape = std::array<std::int64_t, 4>;
Shape shape_of(const Signature& signature, const TensorRole& tensor, const Params& params);
/// The same of the score's or mask's operand, with 1 for each axis that it lacks.
Shape shape_of(const ExpressionOperand& operand, const Params& params);

/// False if the launch has no work.
bool bind_arguments(const Signature& signature, const Description& problem,
                    const ck_jit_attention_args& args, Bound& bound);

/// No output may overlap itself or anything else, but a merge may replace one of its parts.
void check_overlap(const Signature& signature, const Params& params);

}  // namespace ck_jit::codegen::attention
